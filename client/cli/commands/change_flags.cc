#include "client/cli/commands/change_flags.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/output/read.h"
#include "client/cli/shared_flags.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

// Event data may be any JSON value. One that is not an object is sent as an object's only field,
// under the empty key.
absl::StatusOr<google::protobuf::Struct> ParseEventData(const std::string& text) {
  absl::StatusOr<google::protobuf::Struct> wrapped =
      ParseJsonObject(absl::StrCat(R"({"": )", text, "}"));
  if (wrapped.ok() && wrapped->fields_size() == 1 && !wrapped->fields().at("").has_struct_value()) {
    return wrapped;
  }
  return ParseJsonObject(text);
}

}  // namespace

void AddRequestId(const CommandSpec& spec, v1::Command& command) {
  spec.Text("--request-id", "Running the command again with the same id applies it once",
            *command.mutable_request_id());
}

void AddEvent(const CommandSpec& spec, v1::Command& command) {
  const auto set_name = [&](const std::string& name) { command.mutable_event()->set_name(name); };
  const auto set_data = [&](const std::string& text) -> absl::Status {
    absl::StatusOr<google::protobuf::Struct> data = ParseEventData(text);
    if (!data.ok()) return data.status();
    *command.mutable_event()->mutable_data() = *std::move(data);
    return absl::OkStatus();
  };
  spec.Text("EVENT", "The event's name", set_name).Required();
  spec.Parsed("DATA", "Its data", set_data).ValueName("JSON");
  const Flag source = spec.Text("--source", "Who numbered the event",
                                [&](auto& name) { command.mutable_event()->set_source(name); });
  const Flag sequence = spec.Int64(
      "--sequence", "The event is stale unless this is above the source's last number",
      [&](int64_t number) { command.mutable_event()->set_sequence(number); }, /*min=*/0);
  source.Needs(sequence);
  sequence.Needs(source);
}

void AddVariables(const CommandSpec& spec, v1::Command& command) {
  const auto variables = [&] { return command.mutable_set_variables(); };
  AddJsonObject(spec, "VARIABLES", "The new values", variables).Required();
}

void AddTags(const CommandSpec& spec, v1::Command& command) {
  const auto add = [&](const std::string& word) {
    command.mutable_change_tags()->add_add(std::string(absl::StripPrefix(word, "+")));
  };
  spec.Texts("TAG", "+NAME adds a tag and -NAME removes one", add).Variadic(/*at_least=*/0);
  spec.Texts("--remove", "The same as -NAME",
             [&](auto& name) { command.mutable_change_tags()->add_remove(name); });
  spec.Duration(
      "--for", "How long the added tags last",
      [&](absl::Duration time) {
        *command.mutable_change_tags()->mutable_duration() = client::ToProto(time);
      },
      absl::Milliseconds(1));
  spec.CheckAfterParsing([&] {
    if (command.change_tags().add_size() + command.change_tags().remove_size() > 0)
      return absl::OkStatus();
    return absl::InvalidArgumentError("+NAME or -NAME is required");
  });
}

void AddPurge(const CommandSpec& spec, v1::Command& command) {
  spec.Switch("--purge", "Erase its history too",
              [&] { command.mutable_control()->set_purge(true); });
}

void AddReason(const CommandSpec& spec, v1::Command& command) {
  spec.Text("--reason", "Shown on the instance and in its history",
            [&](auto& reason) { command.mutable_control()->set_reason(reason); });
}

void SpellOutTagRemovals(std::vector<std::string>& words) {
  for (auto word = std::ranges::find(words, "tag"); word != words.end(); ++word) {
    const bool is_a_flags_value = word != words.begin() && word[-1] == "--seed";
    if (word->size() > 1 && (*word)[0] == '-' && (*word)[1] != '-' && *word != "-h" &&
        !is_a_flags_value) {
      *word = "--remove=" + word->substr(1);
    }
  }
}

Flag AddStateMap(const CommandSpec& spec, v1::Migrate& settings) {
  const auto add_pair = [&](const std::string& pair) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(
          "expected OLD=NEW, such as yellow=amber, or OLD= to drop it");
    }
    (*settings.mutable_state_map())[pair.substr(0, equals)] = pair.substr(equals + 1);
    return absl::OkStatus();
  };
  return spec.ParsedTexts("--map", "Where instances in a state go", add_pair).ValueName("OLD=NEW");
}

}  // namespace statehive::cli
