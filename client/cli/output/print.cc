#include "client/cli/output/print.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "google/protobuf/reflection.h"
#include "proto/json/json_writer.h"

namespace statehive::cli {
namespace {

// "RUN_STATUS_PAUSED" becomes "paused".
std::string EnumWord(absl::string_view name, absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, prefix));
}

std::string FormatValue(const google::protobuf::Value& value);

// Sorted by name, since a Struct's own order differs from run to run.
std::string FormatFields(const google::protobuf::Struct& object) {
  std::map<absl::string_view, std::string> fields;
  for (const auto& field : object.fields()) fields[field.first] = FormatValue(field.second);
  return absl::StrJoin(fields, ", ", [](std::string* out, const auto& field) {
    absl::StrAppend(out, Printable(field.first), field.first.empty() ? "" : "=", field.second);
  });
}

std::string FormatValue(const google::protobuf::Value& value) {
  if (value.has_struct_value()) return absl::StrCat("{", FormatFields(value.struct_value()), "}");
  if (!value.has_list_value()) return Printable(ToJsonLine(value));
  std::vector<std::string> items;
  for (const auto& item : value.list_value().values()) items.push_back(FormatValue(item));
  return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
}

std::string FormatCall(absl::string_view name, const google::protobuf::Struct& arguments) {
  if (arguments.fields().empty()) return Printable(name);
  return absl::StrCat(Printable(name), "(", FormatFields(arguments), ")");
}

std::string FormatTask(const v1::Task& task) {
  std::string out = absl::StrCat(FormatCall(task.name(), task.input()), " #", task.id());
  if (task.attempt() > 1) absl::StrAppend(&out, " attempt ", task.attempt());
  if (!task.claimed_by().empty()) {
    absl::StrAppend(&out, " claimed by ", Printable(task.claimed_by()));
  }
  return out;
}

std::string FormatCause(const v1::Cause& cause) {
  std::string out = EnumWord(v1::Cause::Kind_Name(cause.kind()), "KIND_");
  const std::string call = FormatCall(cause.name(), cause.data());
  if (!call.empty() && call != out) absl::StrAppend(&out, " ", call);
  if (!cause.sender().empty()) absl::StrAppend(&out, " from ", Printable(cause.sender()));
  if (!cause.caller().empty()) absl::StrAppend(&out, " by ", Printable(cause.caller()));
  if (!cause.detail().empty()) absl::StrAppend(&out, ": ", Printable(cause.detail()));
  return out;
}

// Lists only the innermost of the exited states, whose paths already name their ancestors.
std::string FormatInnermost(const google::protobuf::RepeatedPtrField<std::string>& exited) {
  google::protobuf::RepeatedPtrField<std::string> innermost;
  absl::flat_hash_set<absl::string_view> seen;  // One step can leave a state twice.
  for (const std::string& state : exited) {
    if (!seen.insert(state).second) continue;
    // States are exited from the inside out, so a descendant of this state was added last.
    if (innermost.empty() || !absl::StartsWith(*innermost.rbegin(), state + ".")) {
      *innermost.Add() = state;
    }
  }
  return FormatNames(innermost);
}

std::string FormatMove(const v1::Change& change) {
  if (change.deleted()) return "deleted";
  const std::string states = FormatNames(change.states());
  // With parallel regions, show as the destination only the states that this change entered.
  google::protobuf::RepeatedPtrField<std::string> reached;
  const absl::flat_hash_set<absl::string_view> entered(change.entered().begin(),
                                                       change.entered().end());
  for (const std::string& state : change.states()) {
    if (entered.contains(state)) *reached.Add() = state;
  }
  if (!change.exited().empty()) {
    const std::string left = FormatInnermost(change.exited());
    if (reached.empty() && !states.empty()) return absl::StrCat("left ", left, ", in ", states);
    return absl::StrCat(left, " -> ", FormatNames(reached));
  }
  if (!reached.empty()) return absl::StrCat("-> ", FormatNames(reached));
  if (states.empty()) return "-";
  return absl::StrCat("in ", states);
}

std::string FormatCompleted(const v1::CompletedTask& task) {
  return absl::StrCat(Printable(task.name()), task.id() == 0 ? "" : absl::StrCat(" #", task.id()),
                      task.failed() ? " failed" : " succeeded");
}

// Lists the tags that the instance gained, then those that it already had and got again.
std::string FormatTagged(const v1::Change& change) {
  std::vector<std::string> names(change.added_tags().begin(), change.added_tags().end());
  for (const auto& entry : change.tag_details()) {
    if (std::ranges::count(change.added_tags(), entry.first) == 0) names.push_back(entry.first);
  }
  std::sort(names.begin() + change.added_tags_size(), names.end());
  for (int at = 0; at < std::ssize(names); ++at) {
    const auto detail = change.tag_details().find(names[at]);
    names[at] = Printable(names[at]);
    if (detail == change.tag_details().end()) continue;
    if (detail->second.stacks() > 1) absl::StrAppend(&names[at], " x", detail->second.stacks());
    if (at >= change.added_tags_size() && detail->second.has_expire_time()) {
      absl::StrAppend(&names[at], " until ", FormatTime(detail->second.expire_time()));
    }
  }
  return absl::StrJoin(names, ", ");
}

template <typename Items, typename Format>
std::string JoinFormatted(const Items& items, Format format) {
  return absl::StrJoin(
      items, ", ", [&](std::string* out, const auto& item) { absl::StrAppend(out, format(item)); });
}

// Lines of "  label  value" under a heading. A label with an empty value is left out.
class Details {
 public:
  void Add(absl::string_view label, const std::string& value) {
    if (!value.empty()) rows_.push_back({absl::StrCat("  ", label), value});
  }
  std::string Under(absl::string_view heading) const {
    return absl::StrCat(heading, "\n", FormatTable(rows_));
  }

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace

std::string FormatChange(const v1::Change& change) {
  std::string out =
      absl::StrCat(FormatTime(change.change_time()), "  ", Printable(change.instance_id()), "  r",
                   change.revision(), "  ", change.has_refusal() ? "refused" : FormatMove(change));
  absl::StrAppend(&out, "  (", FormatCause(change.cause()), ")");
  if (change.has_refusal())
    return absl::StrCat(out, "  ", Printable(change.refusal().message()), "\n");
  const auto add = [&](absl::string_view label, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&out, "  ", label, ": ", value);
  };
  if (change.cause().kind() == v1::Cause::KIND_MIGRATE) {
    add("version", absl::StrCat(change.version()));
  }
  add("actions", JoinFormatted(change.actions(), [](const v1::Action& action) {
        return FormatCall(action.name(), action.params());
      }));
  add("set", FormatFields(change.variables()));
  add("completed", JoinFormatted(change.completed_tasks(), FormatCompleted));
  add("cancelled",
      JoinFormatted(change.cancelled_task_ids(), [](int64_t id) { return absl::StrCat("#", id); }));
  add("started", JoinFormatted(change.started_tasks(), FormatTask));
  add("tagged", FormatTagged(change));
  add("untagged", FormatNames(change.removed_tags()));
  if (change.status() != v1::RUN_STATUS_RUNNING && !change.deleted()) {
    add("status", FormatStatus(change.status()));
  }
  return out + "\n";
}

std::string FormatInstance(const v1::Instance& instance) {
  Details details;
  details.Add("state", FormatNames(instance.states()));
  if (instance.has_transition_time()) details.Add("since", FormatTime(instance.transition_time()));
  details.Add("reason", Printable(instance.status_reason()));
  details.Add("parent", Printable(instance.parent()));
  details.Add("children", FormatNames(instance.children()));
  details.Add("accepting", instance.accepting() ? "yes" : "");
  details.Add("variables", FormatFields(instance.variables()));
  google::protobuf::RepeatedPtrField<std::string> tags = instance.tags();
  for (std::string& tag : tags) {
    const auto detail = instance.tag_details().find(tag);
    if (detail == instance.tag_details().end() || detail->second.stacks() < 2) continue;
    absl::StrAppend(&tag, " x", detail->second.stacks());
  }
  details.Add("tags", FormatNames(tags));
  for (const v1::Task& task : instance.tasks()) details.Add("task", FormatTask(task));
  for (const v1::Timer& timer : instance.timers()) {
    details.Add("timer", absl::StrCat(Printable(timer.name()),
                                      timer.has_due_time() ? " at " + FormatTime(timer.due_time())
                                                           : ", frozen"));
  }
  details.Add("events", FormatNames(instance.allowed_events()));
  return details.Under(absl::StrCat(
      Printable(instance.id()), ": ", Printable(instance.definition()), " v", instance.version(),
      ", ", FormatStatus(instance.status()), ", revision ", instance.revision()));
}

std::string FormatRolloutRole(const v1::Definition& definition) {
  if (definition.withdrawn()) return "(withdrawn)";
  if (!definition.has_rollout()) return "";
  const v1::Rollout& rollout = definition.rollout();
  if (definition.version() == rollout.canary_version())
    return absl::StrCat("(canary, ", rollout.percent(), "% of ids)");
  if (definition.version() == rollout.stable_version())
    return absl::StrCat("(stable, ", 100 - rollout.percent(), "% of ids)");
  return "";
}

std::string FormatDefinition(const v1::Definition& definition) {
  Details details;
  details.Add("states", FormatNames(definition.states()));
  details.Add("events", FormatNames(definition.events()));
  details.Add("input guards", FormatNames(definition.input_guards()));
  details.Add("tasks", FormatNames(definition.tasks()));
  details.Add("actions", FormatNames(definition.actions()));
  std::string heading = Printable(definition.name());
  if (definition.version() != 0) absl::StrAppend(&heading, " v", definition.version());
  if (const std::string role = FormatRolloutRole(definition); !role.empty())
    absl::StrAppend(&heading, " ", role);
  return details.Under(heading);
}

std::string FormatDiagnostic(const v1::Diagnostic& diagnostic) {
  std::string place = Printable(diagnostic.path());
  if (diagnostic.line() != 0) {
    absl::StrAppend(&place, ":", diagnostic.line(), ":", diagnostic.column());
  }
  return absl::StrCat(place, ": warning: ", Printable(diagnostic.message()), "\n");
}

std::string FormatNames(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return JoinFormatted(names, Printable);
}

std::string FormatStatus(v1::RunStatus status) {
  return EnumWord(v1::RunStatus_Name(status), "RUN_STATUS_");
}

std::string FormatTime(const google::protobuf::Timestamp& time) {
  // Cache the formatted second: in a long listing, most times share it with the time before.
  thread_local std::pair<int64_t, std::string> last;
  if (last.first != time.seconds() || last.second.empty()) {
    last = {time.seconds(),
            absl::FormatTime("%Y-%m-%dT%H:%M:%S.", absl::FromUnixSeconds(time.seconds()),
                             absl::UTCTimeZone())};
  }
  return absl::StrCat(last.second, absl::Dec(time.nanos() / 1'000'000, absl::kZeroPad3), "Z");
}

std::string ToJsonLine(const google::protobuf::Message& message) { return MessageToJson(message); }

std::string ToJsonLines(const google::protobuf::Message& message) {
  std::string lines;
  const auto* fields = message.GetDescriptor();
  for (int number = 0; number < fields->field_count(); ++number) {
    if (!fields->field(number)->is_repeated()) continue;
    for (const auto& item : message.GetReflection()->GetRepeatedFieldRef<google::protobuf::Message>(
             message, fields->field(number))) {
      absl::StrAppend(&lines, MessageToJson(item), "\n");
    }
  }
  return lines;
}

}  // namespace statehive::cli
