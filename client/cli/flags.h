// Kinds of flag that several commands share. Only arguments.cc includes this: it is a header so
// that CLI11, which is slow to compile, is compiled once.

#ifndef STATEHIVE_CLIENT_CLI_FLAGS_H_
#define STATEHIVE_CLIENT_CLI_FLAGS_H_

#include <CLI/CLI.hpp>
#include <cstdint>
#include <fstream>
#include <functional>
#include <limits>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/output/read.h"
#include "client/lib/messages.h"
#include "engine/base/duration.h"
#include "engine/base/text.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

template <typename T>
using Setter = std::function<void(const T&)>;

// Declares flags and positional arguments on one command. Each passes its value to a setter, and
// a wrong value is a usage error that names the flag.
class Flags {
 public:
  explicit Flags(CLI::App* app) : app_(app) {}

  CLI::App* app() const { return app_; }

  CLI::Option* Text(const std::string& name, const std::string& help,
                    const Setter<std::string>& set) const {
    return app_->add_option_function<std::string>(name, CheckingText(name, set), help);
  }
  CLI::Option* Text(const std::string& name, const std::string& help, std::string& value) const {
    return Text(name, help, [&value](const std::string& text) { value = text; });
  }

  // May be given several times.
  CLI::Option* Texts(const std::string& name, const std::string& help,
                     const Setter<std::string>& add) const {
    const auto add_all = [add = CheckingText(name, add)](const CLI::results_t& texts) {
      for (const std::string& text : texts) add(text);
      return true;
    };
    return app_->add_option(name, add_all, help + "; repeatable")->type_name("TEXT")->take_all();
  }

  CLI::Option* Switch(const std::string& name, const std::string& help,
                      std::function<void()> set) const {
    return app_->add_flag_callback(name, std::move(set), help);
  }
  CLI::Option* Switch(const std::string& name, const std::string& help, bool& value) const {
    return Switch(name, help, [&value] { value = true; });
  }

  template <typename Integer>
  CLI::Option* Number(const std::string& name, const std::string& help, const Setter<Integer>& set,
                      Integer min = 1, Integer max = std::numeric_limits<Integer>::max()) const {
    const auto parse = [=](const std::string& text) {
      Integer number = 0;
      if (!absl::SimpleAtoi(text, &number) || number < min || number > max) {
        throw CLI::ValidationError(name,
                                   absl::StrCat("expected a whole number from ", min, " to ", max));
      }
      set(number);
    };
    return Text(name, help, parse)->type_name("N");
  }
  CLI::Option* Count(const std::string& name, const std::string& help, int& value, int max) const {
    const auto set = [&value](int number) { value = number; };
    return Number<int>(name, absl::StrCat(help, " (default ", value, ")"), set, 1, max);
  }
  CLI::Option* Seed(const std::string& help, const Setter<int64_t>& set) const {
    return Number<int64_t>("--seed", help, set, std::numeric_limits<int64_t>::min());
  }

  CLI::Option* Duration(const std::string& name, const std::string& help,
                        const Setter<absl::Duration>& set) const {
    const auto parse = [=](const std::string& text) {
      set(absl::Microseconds(ValueOrUsageError(name, ParseDuration(text))));
    };
    return Text(name, help, parse)->type_name("DURATION");
  }

  CLI::Option* Json(const std::string& name, const std::string& help,
                    const std::function<google::protobuf::Struct*()>& target) const {
    const auto parse = [=](const std::string& text) {
      *target() = ValueOrUsageError(name, ParseJsonObject(text));
    };
    return Text(name, help, parse)->type_name("JSON");
  }

  // Any JSON value. One that is not an object travels as the only field, under the empty key.
  CLI::Option* Data(const std::string& name, const std::string& help,
                    const std::function<google::protobuf::Struct*()>& target) const {
    const auto parse = [=](const std::string& text) {
      const auto wrapped = ParseJsonObject(absl::StrCat(R"({"": )", text, "}"));
      const bool is_other_value = wrapped.ok() && wrapped->fields_size() == 1 &&
                                  !wrapped->fields().at("").has_struct_value();
      *target() = is_other_value ? *wrapped : ValueOrUsageError(name, ParseJsonObject(text));
    };
    return Text(name, help, parse)->type_name("JSON");
  }

  // The setter gets what the file holds.
  CLI::Option* File(const std::string& name, const std::string& help,
                    const Setter<std::string>& set) const {
    const auto read = [=](const std::string& path) {
      std::ostringstream bytes;
      if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf())) {
        throw CLI::ValidationError(name, path + " is empty, or cannot be read");
      }
      set(bytes.str());
    };
    return Text(name, help, read)->type_name("FILE");
  }

  // One flag for each field of a filter.
  void Filter(v1::Filter& filter) const {
    const std::vector<CLI::Option*> options = {
        Part("--definition", "Runs on this definition", *filter.mutable_definition()),
        Number<int32_t>("--version", "Runs on this version",
                        [&](auto n) { filter.set_version(n); }),
        Texts("--id", "Has one of these ids", [&](auto& id) { filter.add_ids(id); }),
        Part("--id-prefix", "Has an id that begins like this", *filter.mutable_id_prefix()),
        Part("--state", "Is in this state, or one below it", *filter.mutable_state()),
        Texts("--with-tag", "Has this tag", [&](auto& tag) { filter.add_with_tags(tag); }),
        Texts("--without-tag", "Lacks this tag", [&](auto& tag) { filter.add_without_tags(tag); }),
        Text("--status", kStatuses, [&](auto& word) { filter.set_status(ParseStatus(word)); }),
        Part("--task", "Waits for a task of this name", *filter.mutable_task()),
        Part("--where", "Has variables that make this true: 'hp < 30'", *filter.mutable_where()),
        Duration("--no-transition-for", "Has not changed state for this long",
                 [&](auto time) { *filter.mutable_no_transition_for() = client::ToProto(time); }),
    };
    for (CLI::Option* option : options) option->group("Filter (an instance must match all)");
  }

 private:
  static constexpr char kStatuses[] = "running, paused, succeeded, failed, stopped or faulted";

  // Part of a filter. Were an empty value allowed, an unset shell variable would select everything.
  CLI::Option* Part(const std::string& name, const std::string& help, std::string& value) const {
    return Text(name, help, [name, &value](const std::string& text) {
      if (text.empty()) throw CLI::ValidationError(name, "must not be empty");
      value = text;
    });
  }

  static Setter<std::string> CheckingText(const std::string& name, const Setter<std::string>& set) {
    return [=](const std::string& text) {
      if (!IsValidUtf8(text)) throw CLI::ValidationError(name, "is not valid UTF-8");
      set(text);
    };
  }

  template <typename T>
  static T ValueOrUsageError(const std::string& name, absl::StatusOr<T> value) {
    if (!value.ok()) throw CLI::ValidationError(name, std::string(value.status().message()));
    return *std::move(value);
  }

  static v1::RunStatus ParseStatus(const std::string& word) {
    v1::RunStatus status = v1::RUN_STATUS_UNSPECIFIED;
    v1::RunStatus_Parse("RUN_STATUS_" + absl::AsciiStrToUpper(word), &status);
    if (status != v1::RUN_STATUS_UNSPECIFIED) return status;
    throw CLI::ValidationError("--status", absl::StrCat("expected ", kStatuses));
  }

  CLI::App* app_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_FLAGS_H_
