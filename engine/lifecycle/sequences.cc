#include "engine/lifecycle/sequences.h"

#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

// The source's index in the list, which is followed by its number; or the size of the list.
size_t PositionOfSource(absl::Span<const Value> list, absl::string_view source) {
  for (size_t at = 0; at + 1 < list.size(); at += 2) {
    if (list[at].is_string() && list[at].string() == source) return at;
  }
  return list.size();
}

// A number that a double cannot hold, such as a time in nanoseconds, is kept as text.
Value PackSequence(int64_t sequence) {
  const auto number = static_cast<double>(sequence);
  return std::abs(number) < 0x1p53 ? Value::Number(number) : Value::String(absl::StrCat(sequence));
}

}  // namespace

bool IsStale(RowView row, absl::string_view source, int64_t sequence) {
  const absl::Span<const Value> list = GetRareField(row, RareField::kSequences).items();
  const size_t at = PositionOfSource(list, source);
  if (at == list.size()) return false;
  const Value& last = list[at + 1];
  if (last.is_number()) return static_cast<double>(sequence) <= last.number();
  int64_t large = 0;
  return last.is_string() && absl::SimpleAtoi(last.string(), &large) && sequence <= large;
}

void StoreSequence(StepContext& context, absl::string_view source, int64_t sequence) {
  Value list = context.TakeRare(RareField::kSequences);
  if (!list.is_array()) list = Value::Array();
  const size_t at = PositionOfSource(list.items(), source);
  const bool is_known = at < list.items().size();
  Value name = is_known ? list.items()[at] : Value::String(source);
  if (is_known || at >= 2 * kMaxEventSources) list.Splice(is_known ? at : 0, 2, {});
  list.Append(std::move(name));
  list.Append(PackSequence(sequence));
  context.SetRare(RareField::kSequences, std::move(list));
}

}  // namespace statehive
