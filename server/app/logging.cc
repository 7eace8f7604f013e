#include "server/app/logging.h"

#include <grpc/support/log.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <string>

#include "engine/base/text.h"
#include "engine/value/json.h"
#include "google/protobuf/stubs/logging.h"

namespace statehive {
namespace {

// The message as a JSON string.
class JsonMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm&,
              spdlog::memory_buf_t& out) override {
    constexpr char32_t kReplacement = 0xfffd;
    std::string valid;
    for (absl::string_view rest(entry.payload.data(), entry.payload.size()); !rest.empty();) {
      AppendCharacter(ConsumeCharacter(rest).value_or(kReplacement), valid);
    }
    out.append(ToJson(Value::String(valid)));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

}  // namespace

void StartLogging(bool json) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("statehive"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<JsonMessage>('j').set_pattern(
      json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%j})"
           : "%Y-%m-%dT%H:%M:%S.%e%z %^%l%$: %v");
  spdlog::set_formatter(std::move(formatter));
  gpr_set_log_function([](gpr_log_func_args* line) { spdlog::warn("gRPC: {}", line->message); });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        spdlog::warn("Protobuf: {}", message);
      });
}

}  // namespace statehive
