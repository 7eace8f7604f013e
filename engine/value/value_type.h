// The values that a variable or a field of an event may have: a subset of JSON Schema.
#ifndef STATEHIVE_ENGINE_VALUE_VALUE_TYPE_H_
#define STATEHIVE_ENGINE_VALUE_VALUE_TYPE_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

struct ValueType {
  // A bit for each of kKindNames. The type `number` is kInteger | kFraction.
  enum Kind : uint8_t {
    kNull = 1,
    kBoolean = 2,
    kInteger = 4,
    kFraction = 8,
    kString = 16,
    kArray = 32,
    kObject = 64,
    kNumber = kInteger | kFraction,
    kAny = 127,
  };
  struct KindName {
    absl::string_view name;
    uint8_t kinds;
  };
  static constexpr KindName kKindNames[] = {
      {"any", kAny},         {"number", kNumber}, {"integer", kInteger}, {"string", kString},
      {"boolean", kBoolean}, {"array", kArray},   {"object", kObject},   {"null", kNull}};

  struct Range {
    double least = -std::numeric_limits<double>::infinity();
    double most = std::numeric_limits<double>::infinity();
    bool excludes_least = false;
    bool excludes_most = false;
  };

  static uint8_t KindOf(const Value& value);  // 0 for undefined.
  static std::vector<std::string> NamesOf(uint8_t kinds);

  const ValueType* FindMember(absl::string_view member) const;

  // Says why `value` does not fit, starting with the path to the part at fault, as in
  // `floor must be at most 9, not 12`. `path` is what to call the whole. Adds to `work` the
  // number of parts that it looked at.
  std::optional<std::string> Misfit(const Value& value, absl::string_view path,
                                    int64_t& work) const;
  std::optional<std::string> Misfit(const Value& value, absl::string_view path) const {
    int64_t work = 0;
    return Misfit(value, path, work);
  }

  // Gives each missing member its default, at any depth.
  Value WithDefaults(Value value) const;

  // In JSON Schema, with `required` spelled out.
  Value ToSchema() const;
  // For people, such as `integer 0..9` or `{floor: integer}`.
  std::string ToString() const;

  uint8_t kinds = kAny;
  std::vector<Value> choices;  // If not empty, the value is one of these.
  Range number;
  Range length;                  // Of a string, in characters.
  Range count;                   // Of an array's items.
  std::vector<ValueType> items;  // At most one: the type of an array's items.
  std::vector<ValueType> members;
  bool closed = false;        // An object may have no other members.
  bool has_defaults = false;  // Whether WithDefaults can change a value.

  // For a member, or a variable.
  std::string name;
  Value fallback;
  bool required = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_VALUE_TYPE_H_
