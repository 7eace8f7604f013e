#include "engine/verify/model/domain.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace statehive::verify {
namespace {

void AddNumbers(const ValueType& type, Domain& domain) {
  const double least = std::ceil(type.number.least);
  const double most = std::floor(type.number.most);
  if ((type.kinds & ValueType::kFraction) == 0 && most - least < kMaxValuesTried) {
    for (int offset = 0; offset <= most - least; ++offset)
      domain.values.push_back(Value::Number(least + offset + 0.0));
    return;
  }
  domain.is_whole = false;
  for (const double sample : {least, least + 1, 0.0, 1.0, most - 1, most}) {
    if (std::isfinite(sample) && std::ranges::count(domain.values, Value::Number(sample)) == 0)
      domain.values.push_back(Value::Number(sample));
  }
}

// Visits each way to pick a value for each part. If those are too many, it picks only the first.
void Combine(const std::vector<Domain>& parts, Domain& domain,
             absl::FunctionRef<Value(std::vector<Value>)> make) {
  std::vector<size_t> sizes;
  for (const Domain& part : parts) {
    sizes.push_back(part.values.size());
    domain.is_whole &= part.is_whole;
  }
  if (AreTooManyCombinations(sizes)) {
    domain.is_whole = false;
    sizes.assign(sizes.size(), 1);
  }
  ForEachCombination(sizes, [&](absl::Span<const size_t> picks) {
    std::vector<Value> values(parts.size());
    for (size_t at = 0; at < parts.size(); ++at) values[at] = parts[at].values[picks[at]];
    domain.values.push_back(make(std::move(values)));
  });
}

void AddObjects(const ValueType& type, Domain& domain) {
  domain.is_whole &= type.closed || !type.members.empty();
  std::vector<Domain> parts;
  for (const ValueType& member : type.members) {
    parts.push_back(DomainOf(member));
    if (!member.required && member.fallback.is_undefined()) parts.back().values.emplace_back();
  }
  Combine(parts, domain, [&](const std::vector<Value>& values) {
    Value object = Value::Object();
    for (size_t at = 0; at < values.size(); ++at) {
      if (!values[at].is_undefined()) object.Set(type.members[at].name, values[at]);
    }
    return object;
  });
}

void AddArrays(const ValueType& type, Domain& domain) {
  constexpr double kLongest = 16;
  const bool is_bounded = !type.items.empty() && type.count.most <= kLongest;
  domain.is_whole &= is_bounded;
  const Domain item = type.items.empty() ? Domain{{Value::Null()}} : DomainOf(type.items.front());
  const auto least = static_cast<int>(std::clamp(type.count.least, 0.0, kLongest));
  const int most = is_bounded ? static_cast<int>(std::max(type.count.most, 0.0)) : least + 1;
  for (int count = least; count <= most; ++count)
    Combine(std::vector(count, item), domain, Value::Array);
}

}  // namespace

Domain DomainOf(const ValueType& type) {
  Domain domain{type.choices};
  const auto has = [&](uint8_t kinds) { return type.choices.empty() && (type.kinds & kinds) != 0; };
  if (has(ValueType::kNull)) domain.values.push_back(Value::Null());
  if (has(ValueType::kBoolean))
    domain.values.insert(domain.values.end(), {Value::Bool(false), Value::Bool(true)});
  if (has(ValueType::kNumber)) AddNumbers(type, domain);
  if (has(ValueType::kString)) {
    domain.is_whole = false;
    const auto length = static_cast<size_t>(std::clamp(type.length.least, 0.0, 1000.0));
    domain.values.push_back(Value::String(std::string(length, 'x')));
  }
  if (has(ValueType::kArray)) AddArrays(type, domain);
  if (has(ValueType::kObject)) AddObjects(type, domain);
  std::erase_if(domain.values,
                [&](const Value& value) { return type.Misfit(value, "").has_value(); });
  return domain;
}

void ForEachCombination(absl::Span<const size_t> sizes,
                        absl::FunctionRef<void(absl::Span<const size_t>)> visit) {
  if (std::ranges::count(sizes, 0) > 0) return;
  std::vector<size_t> picks(sizes.size());
  for (size_t carry = 0; carry <= sizes.size();) {
    visit(picks);
    for (carry = 0; carry < sizes.size() && ++picks[carry] == sizes[carry]; ++carry)
      picks[carry] = 0;
    if (carry == sizes.size()) return;
  }
}

bool AreTooManyCombinations(absl::Span<const size_t> sizes) {
  size_t count = 1;
  for (const size_t size : sizes) count = std::min(count * size, kMaxValuesTried + 1);
  return count > kMaxValuesTried;
}

}  // namespace statehive::verify
