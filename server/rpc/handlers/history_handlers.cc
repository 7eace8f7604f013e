// The calls about history and subscriptions, which server/history answers.
#include <google/protobuf/unknown_field_set.h>

#include "server/history/history_queries.h"
#include "server/history/pull.h"
#include "server/history/subscription.h"
#include "server/rpc/handlers/handlers.h"

namespace statehive {
namespace {

// The changes are in protobuf's encoding already. As unknown fields they are sent as they are,
// which spares building a message for each.
absl::Status PassOn(const absl::Status& status, const ByteWriter& bytes,
                    google::protobuf::Message& response) {
  if (status.ok())
    response.GetReflection()->MutableUnknownFields(&response)->ParseFromArray(
        bytes.view().data(), static_cast<int>(bytes.size()));
  return status;
}

}  // namespace

absl::Status Handle(const Call& call, const v1::ReadHistoryRequest& request,
                    v1::ReadHistoryResponse& response) {
  ByteWriter bytes;
  return PassOn(ReadHistory(*call.hive, request, bytes, call.scope()), bytes, response);
}

absl::Status Handle(const Call& call, const v1::ExplainChangeRequest& request,
                    v1::ExplainChangeResponse& response) {
  return ExplainChange(*call.hive, request, response, call.scope());
}

absl::Status Handle(const Call& call, const v1::PutSubscriptionRequest& request,
                    v1::PutSubscriptionResponse&) {
  return PutSubscription(*call.hive, request.subscription(), call.scope());
}

absl::Status Handle(const Call& call, const v1::ListSubscriptionsRequest&,
                    v1::ListSubscriptionsResponse& response) {
  return ListSubscriptions(*call.hive, response, call.scope());
}

absl::Status Handle(const Call& call, const v1::DeleteSubscriptionRequest& request,
                    v1::DeleteSubscriptionResponse&) {
  return DeleteSubscription(*call.hive, request.name(), call.scope());
}

absl::Status Handle(const Call& call, const v1::PullChangesRequest& request,
                    v1::PullChangesResponse& response) {
  ByteWriter bytes;
  absl::Status pulled = PullChanges(*call.hive, request, call.is_cancelled, bytes, call.scope());
  if (pulled.ok()) pulled = call.caller->Continue();
  return PassOn(pulled, bytes, response);
}

}  // namespace statehive
