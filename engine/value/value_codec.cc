#include "engine/value/value_codec.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/base/text.h"
#include "engine/value/bytes.h"

namespace statehive {
namespace {

static_assert(std::endian::native == std::endian::little, "doubles are stored as they lie");

enum CodecTag : char {
  kTagUndefined = 0,
  kTagNull = 1,
  kTagFalse = 2,
  kTagTrue = 3,
  kTagWhole = 4,
  kTagNegativeWhole = 5,
  kTagDouble = 6,
  kTagString = 7,
  kTagArray = 8,
  kTagObject = 9,
};

void EncodeUint32(uint32_t number, std::string& out) {
  if (number < 0x80) return out.push_back(static_cast<char>(number));
  char bytes[kMaxVarintBytes];
  out.append(bytes, PutVarint(bytes, number) - bytes);
}

void EncodeText(absl::string_view text, std::string& out) {
  EncodeUint32(text.size(), out);
  out.append(text.data(), text.size());
}

// Refuses a varint that is cut short, is longer than five bytes or does not fit in 32 bits.
bool DecodeUint32(absl::string_view& in, uint32_t& number) {
  constexpr size_t kMaxUint32Bytes = 5;
  ByteReader reader(in);
  const uint64_t wide = reader.Varint();
  if (!reader.ok() || in.size() - reader.rest().size() > kMaxUint32Bytes) return false;
  in = reader.rest();
  number = static_cast<uint32_t>(wide);
  return number == wide;
}

bool DecodeText(absl::string_view& in, absl::string_view& text) {
  uint32_t size = 0;
  if (!DecodeUint32(in, size) || size > in.size()) return false;
  text = in.substr(0, size);
  in.remove_prefix(size);
  return IsValidUtf8(text);
}

bool DecodeNumber(char tag, absl::string_view& in, Value& out) {
  double number = 0;
  if (tag == kTagDouble) {
    if (in.size() < sizeof number) return false;
    std::memcpy(&number, in.data(), sizeof number);
    in.remove_prefix(sizeof number);
  } else {
    uint32_t magnitude = 0;
    if (!DecodeUint32(in, magnitude)) return false;
    number = tag == kTagWhole ? magnitude : -static_cast<double>(magnitude);
  }
  out = Value::Number(number);
  return true;
}

bool DecodeNested(absl::string_view& in, int levels_left, Value& out);

// Grows as children arrive, so that a damaged count reserves nothing.
bool DecodeContainer(char tag, absl::string_view& in, int levels_left, Value& out) {
  uint32_t count = 0;
  if (levels_left == 0 || !DecodeUint32(in, count)) return false;
  out = tag == kTagArray ? Value::Array() : Value::Object();
  for (uint32_t i = 0; i < count; ++i) {
    absl::string_view key;
    Value child;
    if (tag == kTagObject && !DecodeText(in, key)) return false;
    if (!DecodeNested(in, levels_left - 1, child)) return false;
    if (tag == kTagArray) {
      out.Append(std::move(child));
    } else {
      out.Set(key, std::move(child));
      if (out.members().size() == i) return false;  // A repeated key.
    }
  }
  return true;
}

bool DecodeNested(absl::string_view& in, int levels_left, Value& out) {
  if (in.empty()) return false;
  const char tag = in.front();
  in.remove_prefix(1);
  absl::string_view text;
  switch (tag) {
    case kTagUndefined:
    case kTagNull:
      out = tag == kTagNull ? Value::Null() : Value();
      return true;
    case kTagFalse:
    case kTagTrue:
      out = Value::Bool(tag == kTagTrue);
      return true;
    case kTagWhole:
    case kTagNegativeWhole:
    case kTagDouble:
      return DecodeNumber(tag, in, out);
    case kTagString:
      if (!DecodeText(in, text)) return false;
      out = Value::String(text);
      return true;
    case kTagArray:
    case kTagObject:
      return DecodeContainer(tag, in, levels_left, out);
    default:
      return false;
  }
}

}  // namespace

char* PutNumber(char* out, double number) {
  const double magnitude = std::abs(number);
  if (magnitude <= std::numeric_limits<uint32_t>::max() &&
      static_cast<uint32_t>(magnitude) == magnitude) {
    *out = std::signbit(number) ? kTagNegativeWhole : kTagWhole;
    return PutVarint(out + 1, static_cast<uint32_t>(magnitude));
  }
  *out = kTagDouble;
  std::memcpy(out + 1, &number, sizeof number);
  return out + kMaxNumberBytes;
}

void EncodeValue(const Value& value, std::string& out) {
  if (value.is_number()) {
    char bytes[kMaxNumberBytes];
    out.append(bytes, PutNumber(bytes, value.number()) - bytes);
  } else if (value.is_bool()) {
    out.push_back(value.boolean() ? kTagTrue : kTagFalse);
  } else if (value.is_nullish()) {
    out.push_back(value.is_null() ? kTagNull : kTagUndefined);
  } else if (value.is_string()) {
    out.push_back(kTagString);
    EncodeText(value.string(), out);
  } else if (value.is_array()) {
    out.push_back(kTagArray);
    EncodeUint32(value.items().size(), out);
    for (const Value& item : value.items()) EncodeValue(item, out);
  } else {
    out.push_back(kTagObject);
    EncodeUint32(value.members().size(), out);
    for (const Value::Member& member : value.members()) {
      EncodeText(member.key.string(), out);
      EncodeValue(member.value, out);
    }
  }
}

bool DecodeValue(absl::string_view& in, Value& out) {
  return DecodeNested(in, kMaxEncodedDepth, out);
}

}  // namespace statehive
