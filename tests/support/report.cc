#include "tests/support/report.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "engine/row/row.h"
#include "engine/value/json.h"
#include "proto/mapping/values.h"

namespace statehive {
namespace {

template <typename Messages>
std::string JoinNamesOf(const Messages& messages) {
  return absl::StrJoin(messages, " ",
                       [](std::string* text, const auto& message) { *text += message.name(); });
}

}  // namespace

std::string Report::moves() const {
  std::vector<std::string> moves;
  for (const v1::Change& change : changes()) {
    for (const std::string& state : change.exited()) moves.push_back("-" + state);
    for (const std::string& state : change.entered()) moves.push_back("+" + state);
  }
  return absl::StrJoin(moves, " ");
}

std::string Report::actions() const {
  std::vector<v1::Action> actions;
  for (const v1::Change& change : changes()) {
    actions.insert(actions.end(), change.actions().begin(), change.actions().end());
  }
  return JoinNamesOf(actions);
}

std::string Report::detail() const {
  return changes().empty() ? "" : changes().rbegin()->cause().detail();
}

std::string Report::states() const { return absl::StrJoin(instance().states(), " "); }

std::string Report::status() const {
  return std::string(RunStatusName(static_cast<RunStatus>(instance().status())));
}

std::string Report::tags() const { return absl::StrJoin(instance().tags(), " "); }

std::string Report::tasks() const { return JoinNamesOf(instance().tasks()); }

std::string Report::timers() const { return JoinNamesOf(instance().timers()); }

std::string Report::variable(absl::string_view name) const {
  const Value variables = ToVariables(instance().variables()).value();
  const Value* value = variables.Find(name);
  return ToJson(value != nullptr ? *value : Value());
}

std::string StructAsJson(const google::protobuf::Struct& data) {
  return ToJson(ToVariables(data).value());
}

}  // namespace statehive
