// Messages from an MQTT topic pattern, such as `lifts/+lift/#rest`, whose wildcards may have names.

#include <mosquitto.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/bridge/payloads.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

constexpr size_t kMqttBatchParcels = 2000;
constexpr size_t kMqttBatchBytes = 4 << 20;
constexpr size_t kUnreadableBytesKept = 64 << 10;

class MqttSource final : public ParcelSource {
 public:
  MqttSource(const Setting& pattern, MqttBroker broker, const std::string& dead_letters,
             const RouteParts& parts)
      : broker_(std::move(broker)), client_id_(parts.name), log_(parts.log) {
    names = {"topic", "payload"};
    std::vector<std::string> levels = absl::StrSplit(pattern.Text(), '/');
    for (std::string& level : levels) {
      const bool has_name = level.size() > 1 && (level[0] == '+' || level[0] == '#');
      if (has_name && std::ranges::count(names, level.substr(1)) > 0)
        pattern.Fail(absl::StrCat("the name ", Quote(level.substr(1)), " is taken"));
      if (has_name) names.push_back(level.substr(1));
      levels_.push_back({level.substr(0, has_name ? 1 : level.size()), has_name});
      level = levels_.back().text;
    }
    filter_ = absl::StrJoin(levels, "/");
    // A shared subscription's topics lack its first two levels.
    if (levels.size() > 2 && levels[0] == "$share")
      levels_.erase(levels_.begin(), levels_.begin() + 2);
    if (mosquitto_sub_topic_check(filter_.c_str()) != MOSQ_ERR_SUCCESS)
      pattern.Fail("a wildcard is a whole level, such as + or +name, and # comes last");
    if (std::vector<Value> values; !dead_letters.empty() && Match(dead_letters, values))
      pattern.Fail("this would take in the bridge's own dead letters");
  }

  absl::Status Run(const Forward& forward, const client::Cancellation& stop) override {
    for (int attempt = 1; !stop.cancelled(); ++attempt) {
      auto connection = MqttConnection::Open(broker_, client_id_, stop);
      absl::Status status = connection.status();
      if (status.ok()) status = Receive(**connection, forward, stop, attempt);
      if (!absl::IsUnavailable(status)) return status;
      // A broker comes back soon, and its clients' queues grow meanwhile, so keep the pauses short.
      log_.PauseAfter(status.message(), std::min(attempt, 5), stop).IgnoreError();
    }
    return absl::OkStatus();
  }

 private:
  struct Level {
    std::string text;
    bool has_name;
  };

  // Adds the values of the named wildcards.
  bool Match(absl::string_view topic, std::vector<Value>& values) const {
    std::optional<absl::string_view> rest = topic;
    for (const Level& level : levels_) {
      if (level.text == "#") {
        if (level.has_name) values.push_back(Value::String(rest.value_or("")));
        return true;
      }
      if (!rest.has_value()) return false;
      const size_t slash = rest->find('/');
      const absl::string_view part = rest->substr(0, slash);
      if (level.text != "+" && level.text != part) return false;
      if (level.has_name) values.push_back(Value::String(part));
      rest =
          slash == absl::string_view::npos ? std::nullopt : std::optional(rest->substr(slash + 1));
    }
    return !rest.has_value();
  }

  Parcel ParcelOf(absl::string_view topic, absl::string_view bytes) const {
    absl::StatusOr<Value> payload = ReadPayload(bytes);
    Parcel parcel{.key = std::string(topic), .refusal = payload.status()};
    if (payload.ok()) {
      parcel.body = *std::move(payload);
    } else {
      parcel.body = Value::Object();
      parcel.body.Set("base64",
                      Value::String(absl::Base64Escape(bytes.substr(0, kUnreadableBytesKept))));
    }
    parcel.values.reserve(names.size());
    parcel.values.push_back(Value::String(topic));
    parcel.values.push_back(parcel.body);
    if (!Match(topic, parcel.values)) {
      parcel.refusal = absl::FailedPreconditionError(
          absl::StrCat("it comes from an earlier pattern, which the broker's session ",
                       Quote(client_id_), " still has"));
    }
    return parcel;
  }

  absl::Status Receive(MqttConnection& connection, const Forward& forward,
                       const client::Cancellation& stop, int& attempt) {
    std::vector<Parcel> parcels;
    size_t bytes = 0;
    connection.on_message = [&](const char* topic, absl::string_view payload) {
      parcels.push_back(ParcelOf(topic, payload));
      bytes += payload.size();
    };
    absl::Status status = connection.Subscribe(filter_).status();
    connection.on_answer = [&](int, const absl::Status& answer) {
      status.Update(answer);
      if (answer.ok()) log_.Note("subscribed to " + filter_);
      if (answer.ok()) attempt = 1;
    };
    while (status.ok()) {
      // This acknowledges the last batch.
      status.Update(connection.Flush());
      if (!status.ok() || stop.cancelled()) break;
      status.Update(connection.Read(
          [&] { return parcels.size() < kMqttBatchParcels && bytes < kMqttBatchBytes; }));
      // After an error, these too: a broker that has crashed may not have them any more.
      if (!parcels.empty()) {
        if (absl::Status forwarded = forward(absl::MakeSpan(parcels), {}); !forwarded.ok())
          return forwarded;
      }
      parcels.clear();
      bytes = 0;
    }
    return status;
  }

  const MqttBroker broker_;
  const std::string client_id_;
  RouteLog& log_;
  std::string filter_;
  std::vector<Level> levels_;
};

}  // namespace

std::unique_ptr<ParcelSource> MakeMqttSource(const Setting& from, const MqttBroker& broker,
                                             const std::string& dead_letters,
                                             const RouteParts& parts) {
  from.Allow({"mqtt"});
  return std::make_unique<MqttSource>(from["mqtt"], broker, dead_letters, parts);
}

}  // namespace statehive::cli
