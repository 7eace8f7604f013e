#include "engine/formats/native/native_types.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

// Checking a value looks its members up one by one.
constexpr size_t kMaxTypedNames = 1000;

class TypeReader {
 public:
  explicit TypeReader(NativeReader& reader) : reader_(reader) {}

  // `depth` is how many containers hold the value.
  ValueType Read(const DocumentNode& node, int depth) {
    ValueType type;
    if (node.kind != DocumentNode::Kind::kMap) {
      type.kinds = Kinds(node);
    } else if (depth > kMaxValueDepth) {
      reader_.Error(node,
                    absl::StrCat("a type is nested deeper than the limit of ", kMaxValueDepth));
    } else {
      ReadKeywords(node, depth, type);
    }
    return type;
  }

  // Reads a map of names to types, as the members of `object`.
  void ReadMembers(const DocumentNode* map, int depth, ValueType& object) {
    for (const DocumentNode& entry : Listed(map)) {
      ValueType& member = object.members.emplace_back(Read(entry, depth + 1));
      member.name = reader_.KeyName(entry);
      member.required = member.fallback.is_undefined();
      object.has_defaults |= member.has_defaults || !member.required;
    }
  }

  absl::Span<const DocumentNode> Listed(const DocumentNode* map) {
    const absl::Span<const DocumentNode> entries = reader_.Entries(map);
    if (entries.size() <= kMaxTypedNames) return entries;
    reader_.Error(
        *map, absl::StrCat("this gives types to more names than the limit of ", kMaxTypedNames));
    return {};
  }

 private:
  uint8_t Kinds(const DocumentNode& node) {
    NativeReader::Keys names;
    for (const ValueType::KindName& kind : ValueType::kKindNames) names.emplace_back(kind.name);
    uint8_t kinds = 0;
    const bool is_list = node.kind == DocumentNode::Kind::kList && !node.children.empty();
    for (const DocumentNode& item :
         is_list ? absl::MakeConstSpan(node.children) : absl::MakeConstSpan(&node, 1)) {
      DocumentNode word = item;
      word.key = "type";
      kinds |= ValueType::kKindNames[reader_.Choice(&word, names)].kinds;
    }
    return kinds;
  }

  void ReadKeywords(const DocumentNode& node, int depth, ValueType& type) {
    reader_.CheckMap(node, "a type",
                     {"type", "enum", "default", "minimum", "maximum", "exclusiveMinimum",
                      "exclusiveMaximum", "minLength", "maxLength", "items", "minItems", "maxItems",
                      "properties", "required", "additionalProperties", "title"});
    if (const DocumentNode* choices = node.Find("enum")) ReadChoices(*choices, type);
    type.number = ReadRange(node, "minimum", "maximum");
    type.number.excludes_least = ReadBound(node.Find("exclusiveMinimum"), type.number.least);
    type.number.excludes_most = ReadBound(node.Find("exclusiveMaximum"), type.number.most);
    type.length = ReadRange(node, "minLength", "maxLength");
    type.count = ReadRange(node, "minItems", "maxItems");
    if (const DocumentNode* items = node.Find("items")) {
      type.kinds = ValueType::kArray;
      type.has_defaults = type.items.emplace_back(Read(*items, depth + 1)).has_defaults;
    }
    if (node.Find("properties") != nullptr) type.kinds = ValueType::kObject;
    ReadMembers(node.Find("properties"), depth, type);
    if (const DocumentNode* required = node.Find("required")) ReadRequired(*required, type);
    if (const DocumentNode* others = node.Find("additionalProperties"))
      type.closed = !reader_.Flag(others);
    if (const DocumentNode* kinds = node.Find("type")) type.kinds = Kinds(*kinds);
    if (const DocumentNode* fallback = node.Find("default")) {
      type.fallback = type.WithDefaults(reader_.Literal(*fallback));
      // A default of null is how to make a field optional.
      if (type.fallback.is_null()) AllowNull(type);
      if (const auto misfit = type.Misfit(type.fallback, "the default"))
        reader_.Error(*fallback, *misfit);
    }
  }

  static void AllowNull(ValueType& type) {
    type.kinds |= ValueType::kNull;
    if (!type.choices.empty() && std::ranges::none_of(type.choices, &Value::is_null))
      type.choices.push_back(Value::Null());
  }

  void ReadChoices(const DocumentNode& list, ValueType& type) {
    const Value choices = reader_.Literal(list);
    if (choices.items().empty()) return reader_.Error(list, "`enum` takes a list of values");
    type.choices.assign(choices.items().begin(), choices.items().end());
    type.kinds = 0;
    for (const Value& choice : type.choices) type.kinds |= ValueType::KindOf(choice);
    if ((type.kinds & ValueType::kFraction) != 0) type.kinds |= ValueType::kNumber;
  }

  bool ReadBound(const DocumentNode* node, double& bound) {
    if (node == nullptr) return false;
    const Value value = reader_.Literal(*node);
    if (value.is_number() && !value.has_nan()) {
      bound = value.number();
    } else {
      reader_.Error(*node, absl::StrCat(Quote(node->key), " is a number"));
    }
    return true;
  }

  ValueType::Range ReadRange(const DocumentNode& node, absl::string_view least,
                             absl::string_view most) {
    ValueType::Range range;
    ReadBound(node.Find(least), range.least);
    ReadBound(node.Find(most), range.most);
    if (range.least > range.most) reader_.Error(node, absl::StrCat(least, " is more than ", most));
    return range;
  }

  void ReadRequired(const DocumentNode& list, ValueType& type) {
    for (ValueType& member : type.members) member.required = false;
    for (const DocumentNode& item : NativeReader::Items(&list)) {
      const auto member = std::ranges::find(type.members, item.text, &ValueType::name);
      if (member == type.members.end()) {
        reader_.Error(
            item,
            "`required` lists names from `properties`; for an optional field, give a `default`");
      } else {
        member->required = true;
      }
    }
  }

  NativeReader& reader_;
};

Types::Variable ReadTypedVariable(NativeReader& reader, const DocumentNode& entry) {
  MachineBuilder& builder = reader.builder();
  ValueType type = TypeReader(reader).Read(entry, 0);
  type.name = reader.KeyName(entry);
  if (builder.names().FindConstant(type.name) != nullptr) {
    reader.Error(entry, absl::StrCat(Quote(type.name), " is a constant, and not a variable"));
  }
  NameScopes::Declaration& variable = builder.names().DeclarePublic(type.name);
  builder.Note(Mention::Kind::kVariable, type.name, reader.AtKey(entry));
  type.fallback = variable.initial =
      variable.initial.is_undefined() ? type.fallback : type.WithDefaults(variable.initial);
  type.required = type.fallback.is_undefined();
  if (const auto misfit = type.Misfit(type.fallback, type.name);
      misfit.has_value() && !type.required) {
    reader.Error(entry, absl::StrCat("under context, ", *misfit,
                                     type.fallback.is_null()
                                         ? "; to allow that, list both types, as in [string, null]"
                                         : ""));
  }
  return {variable.ref, std::move(type)};
}

}  // namespace

void ReadTypes(NativeReader& reader, const DocumentNode& root) {
  TypeReader type_reader(reader);
  auto types = std::make_unique<Types>();
  for (const DocumentNode& entry : type_reader.Listed(reader.FindNewKey(root, "contextTypes"))) {
    types->variables.push_back(ReadTypedVariable(reader, entry));
  }
  for (const DocumentNode& entry : type_reader.Listed(reader.FindNewKey(root, "events"))) {
    const std::string event = reader.KeyName(entry);
    if (IsEventWildcard(event)) reader.Error(entry, "`events` takes whole names, and no patterns");
    ValueType& fields = types->events[event] = {.kinds = ValueType::kObject};
    type_reader.ReadMembers(&entry, 0, fields);
  }
  if (!types->variables.empty() || !types->events.empty())
    reader.builder().parts().types = std::move(types);
}

}  // namespace statehive
