// Actions and states. Both come from a subscription that has the route's name, so the server keeps
// them while the bridge is away.

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/bridge/payloads.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

// After a crash, this many may come again.
constexpr int kChangesAtOnce = 500;
// A bridge that starts again waits this long for the changes of the one that died.
constexpr absl::Duration kChangesLease = absl::Seconds(4);

Value TimeText(const google::protobuf::Timestamp& time) {
  return Value::String(google::protobuf::util::TimeUtil::ToString(time));
}

class ChangeSource : public ParcelSource {
 public:
  explicit ChangeSource(const RouteParts& parts) : client_(parts.client), log_(parts.log) {
    subscription_.set_name(parts.name);
  }

  absl::Status Run(const Forward& forward, const client::Cancellation& stop) final {
    const client::Client client = client_.WithCancellation(stop);
    if (absl::Status made = MakeUnlessItExists(client); !made.ok()) return made;
    log_.Note("following the subscription " + subscription_.name());
    v1::PullChangesRequest request;
    request.set_subscription(subscription_.name());
    request.set_max_changes(kChangesAtOnce);
    *request.mutable_lease() = client::ToProto(kChangesLease);
    bool is_behind = true;
    const auto deliver = [&](const v1::PullChangesResponse& response) {
      std::vector<Parcel> parcels;
      for (const v1::Change& change : response.changes()) AddParcels(change, parcels);
      absl::Status status = forward(absl::MakeSpan(parcels), {});
      const bool is_near_the_end = response.changes().empty()
                                       ? response.caught_up()
                                       : response.changes_size() < kChangesAtOnce;
      if (!status.ok() || !is_near_the_end || !std::exchange(is_behind, false)) return status;
      return OnCaughtUp(client, forward);
    };
    return client.Subscribe(request, /*stop_when_caught_up=*/false, deliver);
  }

 protected:
  virtual void AddParcels(const v1::Change& change, std::vector<Parcel>& parcels) const = 0;
  // Called once, when what was kept while the bridge was away has been delivered.
  virtual absl::Status OnCaughtUp(const client::Client&, const Forward&) const {
    return absl::OkStatus();
  }

  v1::Subscription subscription_;

 private:
  // Only making one needs the admin role. The cap on one that exists is its maker's to choose.
  absl::Status MakeUnlessItExists(const client::Client& client) const {
    const auto all = client.ListSubscriptions();
    if (!all.ok()) return all.status();
    for (const v1::SubscriptionStatus& status : all->subscriptions()) {
      v1::Subscription found = status.subscription();
      if (found.name() != subscription_.name()) continue;
      found.clear_max_backlog_bytes();
      found.clear_refuse_callers();
      if (found.SerializeAsString() == subscription_.SerializeAsString()) return absl::OkStatus();
      return absl::FailedPreconditionError(absl::StrCat(
          "its subscription was made for another `from`; rename the route, or drop what was kept "
          "with `statehive subscriptions delete ",
          found.name(), "`"));
    }
    return client.PutSubscription(subscription_);
  }

  const client::Client client_;
  RouteLog& log_;
};

class ActionSource final : public ChangeSource {
 public:
  ActionSource(const Setting& from, const RouteParts& parts) : ChangeSource(parts) {
    from.Allow({"actions", "definition"});
    names = {"instance", "definition", "action", "params", "time"};
    for (const Setting& action : from["actions"].Children())
      subscription_.add_actions(action.Text());
    if (subscription_.actions().empty() || from["actions"].node().kind == DocumentNode::Kind::kMap)
      from["actions"].Fail("expected the name of an action, or a list of names");
    if (from["definition"])
      subscription_.mutable_filter()->set_definition(from["definition"].Text());
  }

 private:
  void AddParcels(const v1::Change& change, std::vector<Parcel>& parcels) const override {
    for (int index = 0; index < change.actions_size(); ++index) {
      const v1::Action& action = change.actions(index);
      if (std::ranges::count(subscription_.actions(), action.name()) == 0) continue;
      const absl::StatusOr<Value> params = ValueOfStruct(action.params());
      Parcel parcel{.body = params.value_or(Value::Object()),
                    .key = change.instance_id(),
                    .id = absl::StrCat(change.delivery_id(), "/", index),
                    .traceparent = change.traceparent(),
                    .refusal = params.status()};
      parcel.values = {Value::String(change.instance_id()), Value::String(change.definition()),
                       Value::String(action.name()), parcel.body, TimeText(change.change_time())};
      parcel.cloud_event = CloudEventOf(change, action, parcel);
      parcels.push_back(std::move(parcel));
    }
  }

  static Value CloudEventOf(const v1::Change& change, const v1::Action& action,
                            const Parcel& parcel) {
    Value event = Value::Object();
    event.Set("specversion", Value::String("1.0"));
    event.Set("id", Value::String(parcel.id));
    event.Set("source", Value::String("/statehive/" +
                                      PercentEncode(change.definition(), IsUnreservedInUrls)));
    event.Set("type", Value::String(action.name()));
    event.Set("subject", Value::String(change.instance_id()));
    event.Set("time", TimeText(change.change_time()));
    if (!parcel.traceparent.empty()) event.Set("traceparent", Value::String(parcel.traceparent));
    event.Set("data", parcel.body);
    return event;
  }
};

class StateSource final : public ChangeSource {
 public:
  StateSource(const Setting& from, bool with_current, const RouteParts& parts)
      : ChangeSource(parts), with_current_(with_current) {
    from.Allow({"states"});
    names = {"instance", "definition", "states", "status", "revision"};
    gives_states = true;
    subscription_.mutable_filter()->set_definition(from["states"].Text());
    subscription_.set_skip_variable_only(true);
  }

 private:
  void AddParcels(const v1::Change& change, std::vector<Parcel>& parcels) const override {
    const bool has_moved = !std::ranges::is_permutation(change.entered(), change.exited());
    const v1::Cause::Kind cause = change.cause().kind();
    const bool may_have_new_status = change.status() != v1::RUN_STATUS_RUNNING ||
                                     cause == v1::Cause::KIND_CREATE ||
                                     cause == v1::Cause::KIND_CONTROL;
    if (!has_moved && !may_have_new_status && cause != v1::Cause::KIND_MIGRATE) return;
    Parcel parcel = ParcelOf(change.instance_id(), change, change.deleted());
    parcel.id = change.delivery_id();
    parcel.traceparent = change.traceparent();
    parcels.push_back(std::move(parcel));
  }

  absl::Status OnCaughtUp(const client::Client& client, const Forward& forward) const override {
    if (!with_current_) return absl::OkStatus();
    return client.ForEachPage(subscription_.filter(), [&](v1::ListInstancesResponse& page) {
      std::vector<Parcel> parcels;
      for (const v1::Instance& instance : page.instances())
        parcels.push_back(ParcelOf(instance.id(), instance, /*is_gone=*/false));
      return forward(absl::MakeSpan(parcels), {});
    });
  }

  // `now` is an instance, or a change to one.
  Parcel ParcelOf(const std::string& id, const auto& now, bool is_gone) const {
    Value states = Value::Array();
    for (int index = 0; !is_gone && index < now.states_size(); ++index)
      states.Append(Value::String(now.states(index)));
    const std::string status =
        absl::AsciiStrToLower(absl::StripPrefix(v1::RunStatus_Name(now.status()), "RUN_STATUS_"));
    Parcel parcel{.body = Value::Object(), .key = id, .is_gone = is_gone};
    parcel.values = {Value::String(id), Value::String(now.definition()), std::move(states),
                     Value::String(is_gone ? "deleted" : status),
                     Value::Number(static_cast<double>(now.revision()))};
    for (size_t index = 0; index < names.size(); ++index)
      parcel.body.Set(names[index], parcel.values[index]);
    return parcel;
  }

  const bool with_current_;
};

}  // namespace

std::unique_ptr<ParcelSource> MakeActionSource(const Setting& from, const RouteParts& parts) {
  return std::make_unique<ActionSource>(from, parts);
}

std::unique_ptr<ParcelSource> MakeStateSource(const Setting& from, bool with_current,
                                              const RouteParts& parts) {
  return std::make_unique<StateSource>(from, with_current, parts);
}

}  // namespace statehive::cli
