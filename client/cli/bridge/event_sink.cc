// Sends each parcel to an instance as an event.

#include <openssl/sha.h>

#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/bridge/payloads.h"
#include "client/lib/bulk_writer.h"
#include "client/lib/messages.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

// With one more command of the largest size, a batch still fits in a request.
constexpr size_t kEventBatchBytes = 4 << 20;
constexpr int kEventBatchCommands = 1000;

class EventSink final : public ParcelSink {
 public:
  EventSink(const Setting& to, FormulaNames names, const RouteParts& parts)
      : instance_(to["instance"].Required(), names),
        event_(to["event"], names),
        data_(to["data"], names),
        id_(to["id"], names),
        sequence_(to["sequence"], names),
        source_(to["source"], names),
        definition_(to["create_if_missing"], names),
        name_(parts.name),
        client_(parts.client),
        log_(parts.log) {
    to.Allow({"instance", "event", "data", "id", "sequence", "source", "create_if_missing"});
    for (const char* key : {"instance", "event", "id", "sequence", "source", "create_if_missing"})
      to[key].Text();
    if (source_) to["sequence"].Required();
  }

  absl::Status Deliver(absl::Span<Parcel* const> parcels,
                       const client::Cancellation& stop) override {
    const std::lock_guard lock(mutex_);
    if (abandoned_.cancelled() || !writer_.has_value()) {
      abandoned_ = {};
      writer_.emplace(client_.WithCancellation(abandoned_),
                      [this](auto& response) { Settle(response); });
    }
    const auto on_stop = stop.OnCancel([this] { abandoned_.Cancel(); });
    std::vector<Parcel*> unsent(parcels.begin(), parcels.end());
    for (int attempt = 1;; ++attempt) {
      if (absl::Status sent = Send(unsent); !sent.ok()) return sent;
      std::erase_if(unsent,
                    [](const Parcel* parcel) { return !client::IsOverload(parcel->refusal); });
      if (unsent.empty()) return absl::OkStatus();
      if (absl::Status paused = log_.PauseAfter("the server is overloaded", attempt, stop);
          !paused.ok())
        return paused;
    }
  }

 private:
  absl::Status Send(absl::Span<Parcel* const> parcels) {
    sent_.clear();
    answered_ = 0;
    v1::StreamCommandsRequest batch;
    size_t bytes = 0;
    for (Parcel* parcel : parcels) {
      parcel->refusal = Fill(*parcel, *batch.add_commands(), bytes);
      parcel->refusal.ok() ? sent_.push_back(parcel) : batch.mutable_commands()->RemoveLast();
      const bool is_full =
          batch.commands_size() >= kEventBatchCommands || bytes >= kEventBatchBytes;
      if (batch.commands().empty() || (!is_full && parcel != parcels.back())) continue;
      if (absl::Status written = writer_->Write(batch); !written.ok()) return written;
      batch.Clear();
      bytes = 0;
    }
    return writer_->Flush();
  }

  absl::Status Fill(const Parcel& parcel, v1::Command& command, size_t& bytes) const {
    absl::Status status;
    const auto text_of = [&](const Formula& formula) {
      absl::StatusOr<std::string> text = formula.Text(parcel.values);
      status.Update(text.status());
      bytes += text.ok() ? text->size() : 0;
      return std::move(text).value_or("");
    };
    command.set_instance_id(text_of(instance_));
    v1::Event& event = *command.mutable_event();
    event.set_name(text_of(event_));
    if (definition_) command.mutable_create_if_missing()->set_definition(text_of(definition_));
    if (id_ || !parcel.id.empty()) command.set_request_id(id_ ? text_of(id_) : RequestIdOf(parcel));
    if (sequence_) {
      const std::string digits = text_of(sequence_);
      int64_t sequence = 0;
      if (!absl::SimpleAtoi(digits, &sequence))
        status.Update(absl::InvalidArgumentError(
            absl::StrCat("the sequence ", Quote(digits), " is no whole number")));
      event.set_sequence(sequence);
      event.set_source(source_ ? text_of(source_) : name_);
    }
    const absl::StatusOr<Value> data = data_ ? data_.Evaluate(parcel.values) : parcel.body;
    status.Update(data.ok() ? CheckValueLimits(*data) : data.status());
    if (!status.ok()) return status;
    if (!data->is_object() || !data->members().empty()) FillStruct(*data, *event.mutable_data());
    bytes += data->byte_size();
    return status;
  }

  // Two routes may send an event each for one action. A digest keeps the id within its limit.
  std::string RequestIdOf(const Parcel& parcel) const {
    const std::string whole = absl::StrCat(name_, "/", parcel.id);
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(whole.data()), whole.size(), digest.data());
    return absl::Base64Escape(std::string(digest.begin(), digest.begin() + 18));
  }

  void Settle(const v1::StreamCommandsResponse& response) {
    for (const v1::Result& result : response.results()) {
      Parcel& parcel = *sent_[answered_++];
      const bool is_stale = result.outcome() == v1::OUTCOME_STALE;
      parcel.is_repeat = is_stale || result.duplicate();
      if (!is_stale) parcel.refusal = client::ToStatus(result);
    }
  }

  const Formula instance_;
  const Formula event_;
  const Formula data_;
  const Formula id_;
  const Formula sequence_;
  const Formula source_;
  const Formula definition_;
  const std::string name_;
  const client::Client client_;
  RouteLog& log_;

  std::mutex mutex_;  // Guards the rest.
  client::Cancellation
      abandoned_;  // Ends the writer's calls. The next delivery makes another writer.
  std::optional<client::BulkWriter> writer_;
  std::vector<Parcel*> sent_;
  size_t answered_ = 0;
};

}  // namespace

std::unique_ptr<ParcelSink> MakeEventSink(const Setting& to, const ParcelSource& source,
                                          const RouteParts& parts) {
  return std::make_unique<EventSink>(to, source.names, parts);
}

}  // namespace statehive::cli
