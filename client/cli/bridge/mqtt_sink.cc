// Publishes each parcel as JSON, and waits for the broker to acknowledge it.

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "client/cli/bridge/ends.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

// Far fewer than a packet's number can count.
constexpr size_t kMostPublishedAtOnce = 1000;

// A value stays within its level, and is no wildcard and no topic of the broker's own.
absl::Status InsertInTopic(std::string& topic, absl::string_view value) {
  topic += PercentEncode(value, [](unsigned char c) {
    return c >= ' ' && c != 0x7f &&
           absl::string_view("/+#$%").find(static_cast<char>(c)) == absl::string_view::npos;
  });
  return absl::OkStatus();
}

class MqttSink final : public ParcelSink {
 public:
  MqttSink(Formula topic, Formula body, bool retains, MqttBroker broker, RouteLog& log)
      : topic_(std::move(topic)),
        body_(std::move(body)),
        retains_(retains),
        broker_(std::move(broker)),
        log_(log) {}

  absl::Status Deliver(absl::Span<Parcel* const> parcels,
                       const client::Cancellation& stop) override {
    const std::lock_guard lock(mutex_);
    for (int attempt = 1; !parcels.empty();) {
      // A connection that lay idle has sent no pings, so its loss is nothing to wait or warn for.
      const bool was_idle = connection_ != nullptr;
      absl::Status status = Publish(parcels, stop);
      if (status.ok()) continue;
      connection_.reset();
      if (!absl::IsUnavailable(status)) return status;
      if (was_idle) continue;
      if (absl::Status paused = log_.PauseAfter(status.message(), std::min(attempt++, 5), stop);
          !paused.ok())
        return paused;
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<int> Queue(const Parcel& parcel) {
    const absl::StatusOr<std::string> topic = topic_.Text(parcel.values, InsertInTopic);
    if (!topic.ok()) return topic.status();
    // An empty message takes the retained one away.
    if (parcel.is_gone) return connection_->Publish(*topic, "", retains_);
    const absl::StatusOr<Value> body =
        body_ ? body_.Evaluate(parcel.values) : parcel.for_other_systems();
    if (!body.ok()) return body.status();
    const bool is_text = body_ && body->is_string();
    return connection_->Publish(*topic, is_text ? std::string(body->string()) : ToJson(*body),
                                retains_);
  }

  // Publishes some of the first parcels, and takes those that are settled off the front.
  absl::Status Publish(absl::Span<Parcel* const>& parcels, const client::Cancellation& stop) {
    if (connection_ == nullptr) {
      auto opened = MqttConnection::Open(broker_, "", stop);
      if (!opened.ok()) return opened.status();
      connection_ = *std::move(opened);
    }
    absl::flat_hash_map<int, size_t> waiting;  // From a packet's number to its parcel's place.
    absl::Status status;
    connection_->on_answer = [&](int number, const absl::Status& answer) {
      const auto found = waiting.find(number);
      if (absl::IsUnavailable(answer)) status.Update(answer);
      if (found == waiting.end() || absl::IsUnavailable(answer)) return;
      parcels[found->second]->refusal = answer;
      waiting.erase(found);
    };
    size_t settled = 0;
    for (; status.ok() && settled < std::min(parcels.size(), kMostPublishedAtOnce); ++settled) {
      const absl::StatusOr<int> number = Queue(*parcels[settled]);
      if (absl::IsUnavailable(number.status())) return number.status();
      parcels[settled]->refusal = number.status();
      if (number.ok()) waiting[*number] = settled;
    }
    while (status.ok() && !waiting.empty()) {
      status = stop.cancelled() ? absl::CancelledError() : connection_->Flush();
      if (status.ok()) status.Update(connection_->Read([&] { return !waiting.empty(); }));
    }
    for (const auto& [number, place] : waiting) settled = std::min(settled, place);
    parcels.remove_prefix(settled);
    return status;
  }

  const Formula topic_;
  const Formula body_;
  const bool retains_;
  const MqttBroker broker_;
  RouteLog& log_;
  std::mutex mutex_;  // Guards the connection.
  std::unique_ptr<MqttConnection> connection_;
};

}  // namespace

std::unique_ptr<ParcelSink> MakeMqttSink(const Setting& topic, const Setting& body,
                                         FormulaNames names, bool retains, const MqttBroker& broker,
                                         RouteLog& log) {
  topic.Text();
  Formula formula(topic, names);
  if (formula.FixedText().find_first_of("+#") != std::string::npos)
    topic.Fail("a topic to publish to has no wildcards; write ${NAME} for a value");
  return std::make_unique<MqttSink>(std::move(formula), Formula(body, names), retains, broker, log);
}

}  // namespace statehive::cli
