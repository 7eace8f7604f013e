// The methods of NodeSetup, which engine/step/nodes.h declares. They need the builder.
#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/base/exception.h"
#include "engine/base/text.h"
#include "engine/build/builder.h"
#include "engine/step/nodes.h"
#include "engine/value/json.h"

namespace statehive {

void NodeSetup::Run(absl::FunctionRef<void()> construct) {
  builder_.parts().has_cpp_nodes = true;
  Diagnostics& diagnostics = builder_.diagnostics();
  if (const std::optional<std::string> thrown = ExceptionOf(construct)) {
    diagnostics.Error(use_.location, absl::StrCat(Quote(use_.name), ": ", *thrown));
    return;
  }
  if (use_.parameters.program != nullptr) {
    diagnostics.Error(use_.location,
                      "a C++ node takes its parameters by name, each its own {expr}");
  }
  for (const Value::Member& member : use_.parameters.literal.members()) {
    const absl::string_view name = member.key.string();
    if (std::ranges::count(taken_, name) > 0) continue;
    diagnostics.Error(use_.location, absl::StrCat(Quote(use_.name), " has no parameter ",
                                                  Quote(name), DidYouMean(name, taken_)));
  }
}

Template NodeSetup::Take(absl::string_view name, bool required, bool (*accepts)(const Value&),
                         absl::string_view type_name) {
  taken_.emplace_back(name);
  const Template& all = use_.parameters;
  const Value* literal = all.literal.Find(name);
  for (const Template& part : all.parts) {
    if (all.literal.members()[part.position].key.string() != name) continue;
    if (part.program != nullptr || accepts(part.literal)) return part;
  }
  if (literal == nullptr ? required : !accepts(*literal)) {
    builder_.diagnostics().Error(
        use_.location, absl::StrCat(Quote(use_.name), " needs ", type_name, " for ", Quote(name),
                                    literal == nullptr ? "" : ", not " + ToJson(*literal)));
  }
  return {literal == nullptr ? Value() : *literal};
}

int NodeSetup::AddSlot(absl::string_view name) {
  data_slots_.push_back(builder_.AddSlot(
      {use_.state, absl::StrCat(use_.key, "/", name), Layout::Slot::Kind::kWord, lasting_data_}));
  return data_slots_.back();
}

VariableHandle NodeSetup::UseVariable(absl::string_view name) {
  return {builder_.UseVariable({std::string(name), use_.location})};
}

TagHandle NodeSetup::UseTag(absl::string_view name) {
  return {builder_.UseTag({std::string(name), use_.location})};
}

}  // namespace statehive
