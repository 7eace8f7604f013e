// The methods of strings. Positions are in UTF-16 units.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <locale>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/base/utf16.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

constexpr size_t kNowhere = absl::string_view::npos;

// Unlike string_view::find, memmem is never quadratic. Windows lacks it.
size_t FindBytes(absl::string_view text, absl::string_view wanted, size_t from) {
#ifdef _WIN32
  return text.find(wanted, from);
#else
  if (from > text.size()) return kNowhere;
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
#endif
}

// Reads an argument as a position in the string. A negative one means 0.
size_t ClampedPosition(const BuiltinCall& call, size_t index, size_t if_undefined) {
  if (ToInteger(call.argument(index)) < 0) return 0;
  return call.Position(index, call.self.utf16_length(), if_undefined);
}

Value StringIndexOf(BuiltinCall& call) {
  const absl::string_view text = call.self.string();
  const std::string wanted = ToText(call.argument(0));
  const size_t from = ClampedPosition(call, 1, 0);
  if (wanted.empty()) return Value::Number(from);
  const size_t found = FindBytes(text, wanted, OffsetOfUtf16Index(text, from).bytes);
  return Value::Number(found == kNowhere ? -1.0 : Utf16Length(text.substr(0, found)));
}

Value StringLastIndexOf(BuiltinCall& call) {
  const absl::string_view text = call.self.string();
  std::string wanted = ToText(call.argument(0));
  const size_t from = std::isnan(ToNumber(call.argument(1))) ? call.self.utf16_length()
                                                             : ClampedPosition(call, 1, 0);
  if (wanted.empty()) return Value::Number(from);
  const Utf8Offset last_start = OffsetOfUtf16Index(text, from);
  const absl::string_view searched =
      text.substr(0, last_start.bytes - (last_start.splits_character ? 1 : 0) + wanted.size());
  std::ranges::reverse(wanted);
  const size_t found = FindBytes(std::string(searched.rbegin(), searched.rend()), wanted, 0);
  if (found == kNowhere) return Value::Number(-1);
  return Value::Number(Utf16Length(text.substr(0, searched.size() - found - wanted.size())));
}

Value StringIncludes(BuiltinCall& call) { return Value::Bool(StringIndexOf(call).number() >= 0); }

template <bool kAtEnd>
Value StringHasAffix(BuiltinCall& call) {
  const absl::string_view text = call.self.string();
  const std::string affix = ToText(call.argument(0));
  const Utf8Offset at =
      OffsetOfUtf16Index(text, ClampedPosition(call, 1, kAtEnd ? call.self.utf16_length() : 0));
  if (at.splits_character) return Value::Bool(affix.empty());
  return Value::Bool(kAtEnd ? absl::EndsWith(text.substr(0, at.bytes), affix)
                            : absl::StartsWith(text.substr(at.bytes), affix));
}

Value StringSlice(BuiltinCall& call) {
  const size_t length = call.self.utf16_length();
  return SliceString(call.frame, call.self, call.Position(0, length, 0),
                     call.Position(1, length, length));
}

Value StringSubstring(BuiltinCall& call) {
  const size_t a = ClampedPosition(call, 0, 0);
  const size_t b = ClampedPosition(call, 1, call.self.utf16_length());
  return SliceString(call.frame, call.self, std::min(a, b), std::max(a, b));
}

Value StringSubstr(BuiltinCall& call) {
  const size_t length = call.self.utf16_length();
  const size_t begin = call.Position(0, length, 0);
  const size_t count = std::min(ClampedPosition(call, 1, length), length - begin);
  return SliceString(call.frame, call.self, begin, begin + count);
}

Value StringAt(BuiltinCall& call) {
  const double index = ToInteger(call.argument(0));
  return ReadMember(call.frame, call.self,
                    Value::Number(index < 0 ? index + call.self.utf16_length() : index));
}

Value StringCharAt(BuiltinCall& call) {
  const Value character =
      ReadMember(call.frame, call.self, Value::Number(ToInteger(call.argument(0))));
  return character.is_undefined() ? Value::String("") : character;
}

Value StringCharCodeAt(BuiltinCall& call) {
  const double index = ToInteger(call.argument(0));
  if (index < 0 || index >= call.self.utf16_length()) return Value::Number(std::nan(""));
  constexpr size_t kPairBytes = 4;
  const Utf8Offset at = OffsetOfUtf16Index(call.self.string(), static_cast<size_t>(index));
  absl::string_view rest =
      call.self.string().substr(at.bytes - (at.splits_character ? kPairBytes : 0));
  const char32_t c = ConsumeCharacter(rest).value_or(0);
  if (c < 0x10000) return Value::Number(c);
  return Value::Number(at.splits_character ? 0xdc00 + (c & 0x3ff) : 0xd800 + ((c - 0x10000) >> 10));
}

template <bool kUpper>
Value StringChangeCase(BuiltinCall& call) {
  static const auto& unicode = *new std::locale("C.UTF-8");
  const auto& letters = std::use_facet<std::ctype<wchar_t>>(unicode);
  std::string changed;
  for (absl::string_view rest = call.self.string(); !rest.empty();) {
    const auto c = static_cast<wchar_t>(ConsumeCharacter(rest).value_or(0));
    AppendCharacter(kUpper ? letters.toupper(c) : letters.tolower(c), changed);
  }
  return Value::String(changed);
}

Value StringTrim(BuiltinCall& call) {
  return Value::String(TrimEnd(TrimStart(call.self.string())));
}
Value StringTrimStart(BuiltinCall& call) { return Value::String(TrimStart(call.self.string())); }
Value StringTrimEnd(BuiltinCall& call) { return Value::String(TrimEnd(call.self.string())); }

Value StringConcat(BuiltinCall& call) {
  std::string text(call.self.string());
  for (const Value& argument : call.arguments) text += ToText(argument);
  return Value::String(text);
}

// `text` repeated `count` times. If that is too long, fails the step and gives an empty string.
std::string Repeated(Frame& frame, absl::string_view text, double count) {
  std::string repeated;
  if (text.empty()) return repeated;
  const auto bytes = static_cast<size_t>(std::min<double>(count, kMaxValueBytes + 1)) * text.size();
  if (!frame.CheckLimits(0, bytes)) return repeated;
  while (repeated.size() < bytes) repeated.append(text.data(), text.size());
  return repeated;
}

Value StringRepeat(BuiltinCall& call) {
  const double count = ToInteger(call.argument(0));
  if (count < 0 || std::isinf(count))
    return call.frame.Fail("repeat takes a finite count, 0 or more");
  return Value::String(Repeated(call.frame, call.self.string(), count));
}

template <bool kAtEnd>
Value StringPad(BuiltinCall& call) {
  const double missing = ToInteger(call.argument(0)) - call.self.utf16_length();
  const std::string filler = call.argument(1).is_undefined() ? " " : ToText(call.argument(1));
  if (missing <= 0 || filler.empty()) return call.self;
  const Value enough =
      Value::String(Repeated(call.frame, filler, std::ceil(missing / Utf16Length(filler))));
  if (call.frame.failed()) return Value();
  const std::string padding =
      ToText(SliceString(call.frame, enough, 0, static_cast<size_t>(missing)));
  return Value::String(kAtEnd ? absl::StrCat(call.self.string(), padding)
                              : absl::StrCat(padding, call.self.string()));
}

// The byte offset of the UTF-16 unit that follows the one at `offset`.
size_t NextUnitOffset(Frame& frame, absl::string_view text, size_t offset) {
  const Utf8Offset next = OffsetOfUtf16Index(text.substr(offset), 1);
  if (next.splits_character) FailOnLoneSurrogate(frame);
  return offset + std::max<size_t>(next.bytes, 1);
}

Value StringSplit(BuiltinCall& call) {
  const absl::string_view text = call.self.string();
  const size_t limit = call.argument(1).is_undefined()
                           ? kNowhere
                           : static_cast<uint32_t>(ToInt32(ToNumber(call.argument(1))));
  if (limit > 0 && call.argument(0).is_undefined()) return Value::Array({call.self});
  const std::string separator = ToText(call.argument(0));
  Value parts = Value::Array();
  const size_t stop = separator.empty() ? text.size() : text.size() + 1;
  for (size_t from = 0;
       from < stop && parts.items().size() < limit && call.frame.CheckLimits(parts);) {
    const size_t to = separator.empty() ? NextUnitOffset(call.frame, text, from)
                                        : std::min(FindBytes(text, separator, from), text.size());
    parts.Append(Value::String(text.substr(from, to - from)));
    from = to + separator.size();
  }
  return parts;
}

// Expands $$, $&, $` and $' for the match at `at`.
void AppendReplacement(absl::string_view pattern, absl::string_view text, size_t at, size_t size,
                       std::string& out) {
  static constexpr absl::string_view kMarks = "$&`'";
  const absl::string_view meanings[] = {"$", text.substr(at, size), text.substr(0, at),
                                        text.substr(at + size)};
  for (size_t i = 0; i < pattern.size() && out.size() <= kMaxValueBytes; ++i) {
    const size_t mark =
        pattern[i] == '$' && i + 1 < pattern.size() ? kMarks.find(pattern[i + 1]) : kNowhere;
    absl::StrAppend(&out, mark == kNowhere ? pattern.substr(i, 1) : meanings[mark]);
    if (mark != kNowhere) ++i;
  }
}

template <bool kAll>
Value StringReplace(BuiltinCall& call) {
  const absl::string_view text = call.self.string();
  const std::string wanted = ToText(call.argument(0));
  const std::string replacement = ToText(call.argument(1));
  if (wanted.empty() && replacement.empty()) return call.self;
  std::string out;
  size_t copied = 0;
  for (size_t at = FindBytes(text, wanted, 0); at != kNowhere;) {
    if (!call.frame.Spend(1 + replacement.size() / Frame::kBytesPerUnit)) return Value();
    absl::StrAppend(&out, text.substr(copied, at - copied));
    AppendReplacement(replacement, text, at, wanted.size(), out);
    if (!call.frame.CheckLimits(0, out.size())) return Value();
    copied = at + wanted.size();
    if (!kAll) break;
    at = FindBytes(text, wanted, wanted.empty() ? NextUnitOffset(call.frame, text, at) : copied);
  }
  return Value::String(absl::StrCat(out, text.substr(copied)));
}

}  // namespace

absl::Span<const Builtin> StringMethods() {
  static constexpr Builtin kTable[] = {
      {"at", StringAt},
      {"charAt", StringCharAt},
      {"charCodeAt", StringCharCodeAt},
      {"concat", StringConcat},
      {"endsWith", StringHasAffix<true>},
      {"includes", StringIncludes},
      {"indexOf", StringIndexOf},
      {"lastIndexOf", StringLastIndexOf},
      {"padEnd", StringPad<true>},
      {"padStart", StringPad<false>},
      {"repeat", StringRepeat},
      {"replace", StringReplace<false>},
      {"replaceAll", StringReplace<true>},
      {"slice", StringSlice},
      {"split", StringSplit},
      {"startsWith", StringHasAffix<false>},
      {"substr", StringSubstr},
      {"substring", StringSubstring},
      {"toLowerCase", StringChangeCase<false>},
      {"toUpperCase", StringChangeCase<true>},
      {"trim", StringTrim},
      {"trimEnd", StringTrimEnd},
      {"trimStart", StringTrimStart},
  };
  return kTable;
}

}  // namespace statehive
