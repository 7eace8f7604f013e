#include "client/cli/shared_flags.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cli/output/read.h"
#include "client/lib/messages.h"
#include "engine/step/calendar.h"
#include "proto/mapping/values.h"

namespace statehive::cli {
namespace {

constexpr char kRunStatuses[] = "running, paused, succeeded, failed, stopped or faulted";

absl::Status SetFilterStatus(const std::string& word, v1::Filter& filter) {
  v1::RunStatus status = v1::RUN_STATUS_UNSPECIFIED;
  v1::RunStatus_Parse("RUN_STATUS_" + absl::AsciiStrToUpper(word), &status);
  filter.set_status(status);
  if (status != v1::RUN_STATUS_UNSPECIFIED) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("expected ", kRunStatuses));
}

}  // namespace

void AddInstanceId(const CommandSpec& spec, std::string& id) {
  spec.Text("ID", "The instance", id).Required();
}

void AddWithFiles(const CommandSpec& spec, std::vector<std::string>& paths) {
  spec.Texts("--with", "A file of bindings, or XML with more trees or node models", paths)
      .ValueName("FILE");
}

void AddDryRun(const CommandSpec& spec, bool& dry_run) {
  spec.Switch("--dry-run", "Say what would happen, and change nothing", dry_run);
}

Flag AddSeed(const CommandSpec& spec, const std::string& help,
             const std::function<void(int64_t)>& set) {
  return spec.Int64("--seed", help, set, INT64_MIN);
}

Flag AddTime(const CommandSpec& spec, const std::string& name, const std::string& help,
             const std::function<google::protobuf::Timestamp*()>& target) {
  const auto parse = [target](const std::string& text) {
    absl::StatusOr<absl::Time> time = ParseDate(text, absl::UTCTimeZone());
    if (!LooksLikeDate(text)) {
      const absl::StatusOr<Micros> ago = ParseDuration(absl::StripSuffix(text, " ago"));
      if (!ago.ok() || absl::ascii_isdigit(text.back()))
        return absl::InvalidArgumentError(
            "expected a time such as 2030-01-31T02:15Z, or an age such as 2h");
      time = absl::Now() - absl::Microseconds(*ago);
    }
    if (time.ok()) FillTime(absl::ToUnixMicros(*time), *target());
    return time.status();
  };
  return spec.Parsed(name, help + ": a date, or an age such as 2h", parse).ValueName("TIME");
}

void AddFilter(const CommandSpec& spec, v1::Filter& filter) {
  // An empty value is refused, or an unset shell variable would select every instance.
  const auto nonempty = [&spec](const char* name, const char* help, std::string* field) {
    return spec.Parsed(name, help, [field](const std::string& text) {
      *field = text;
      return text.empty() ? absl::InvalidArgumentError("must not be empty") : absl::OkStatus();
    });
  };
  const std::vector<Flag> flags = {
      nonempty("--definition", "Runs on this definition", filter.mutable_definition()),
      spec.Int32("--version", "Runs on this version", [&](int32_t n) { filter.set_version(n); }),
      spec.Texts("--id", "Has one of these ids", [&](auto& id) { filter.add_ids(id); }),
      nonempty("--id-prefix", "Has an id that begins like this", filter.mutable_id_prefix()),
      nonempty("--state", "Is in this state, or one below it", filter.mutable_state()),
      spec.Texts("--with-tag", "Has this tag", [&](auto& tag) { filter.add_with_tags(tag); }),
      spec.Texts("--without-tag", "Lacks this tag",
                 [&](auto& tag) { filter.add_without_tags(tag); }),
      spec.Parsed("--status", kRunStatuses,
                  [&](auto& word) { return SetFilterStatus(word, filter); }),
      nonempty("--task", "Waits for a task of this name", filter.mutable_task()),
      nonempty("--where", "Has variables that make this true: 'hp < 30'", filter.mutable_where()),
      spec.Duration(
          "--no-transition-for", "Has not changed state for this long",
          [&](auto time) { *filter.mutable_no_transition_for() = client::ToProto(time); }),
      spec.Duration("--in-state-for", "Has been in --state for this long",
                    [&](auto time) { *filter.mutable_in_state_for() = client::ToProto(time); }),
      nonempty("--parent", "Was spawned by this instance", filter.mutable_parent()),
  };
  for (const Flag flag : flags) flag.Group("Filter (an instance must match all)");
}

void AddIdOrFilter(const CommandSpec& spec, v1::Filter& filter) {
  spec.Text("ID", "Short for --id", [&filter](auto& id) { filter.add_ids(id); });
  AddFilter(spec, filter);
}

Flag AddJsonObject(const CommandSpec& spec, const std::string& name, const std::string& help,
                   const std::function<google::protobuf::Struct*()>& target) {
  const auto parse = [target](const std::string& text) -> absl::Status {
    absl::StatusOr<google::protobuf::Struct> object = ParseJsonObject(text);
    if (!object.ok()) return object.status();
    *target() = *std::move(object);
    return absl::OkStatus();
  };
  return spec.Parsed(name, help, parse).ValueName("JSON");
}

}  // namespace statehive::cli
