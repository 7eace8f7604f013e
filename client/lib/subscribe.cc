// Client::Subscribe, which acknowledges for its caller, and hides retries and lost leases.
#include <google/protobuf/arena.h>

#include <algorithm>

#include "client/lib/client.h"
#include "client/lib/connection.h"
#include "client/lib/messages.h"
#include "client/lib/retry.h"
#include "client/lib/transport.h"

namespace statehive::client {
namespace {

constexpr absl::Duration kWait = absl::Seconds(2);
// A server that has not answered by then is taken to be frozen, and the call is tried again.
constexpr absl::Duration kLongestCall = absl::Seconds(10);

absl::Status PullOnce(Connection& connection, const Cancellation& cancellation,
                      const v1::PullChangesRequest& request, v1::PullChangesResponse& response) {
  const absl::Time deadline = absl::Now() + kLongestCall;
  Stream stream(connection, MethodPath("PullChanges"), cancellation);
  stream.Write(Serialize(request), deadline, Stream::Then::kEnd);
  absl::StatusOr<bool> has_answer = stream.Read(response, deadline);
  if (absl::IsDeadlineExceeded(has_answer.status()) || (has_answer.ok() && !*has_answer))
    return absl::UnavailableError("the server has fallen silent");
  return has_answer.status();
}

}  // namespace

absl::Status Client::Subscribe(v1::PullChangesRequest request, bool stop_when_caught_up,
                               Visitor<v1::PullChangesResponse> visit) const {
  // A change has many small parts, which an arena allocates and frees several times faster.
  google::protobuf::ArenaOptions large_blocks;
  large_blocks.max_block_size = 256 << 10;
  google::protobuf::Arena arena(large_blocks);
  Backoff backoff(*connection_, timeout_, cancellation_);
  absl::Status status;
  // The first call does not wait, so that the member has a receipt to leave with.
  for (request.clear_wait(); status.ok();) {
    arena.Reset();
    auto& response = *google::protobuf::Arena::CreateMessage<v1::PullChangesResponse>(&arena);
    status = backoff.AwaitServer();
    if (!status.ok()) break;
    status = PullOnce(*connection_, cancellation_, request, response);
    if (absl::IsAborted(status)) {
      request.clear_receipt();
      status = absl::OkStatus();
    } else if (!status.ok()) {
      status = backoff.Pause(status);
    } else {
      request.set_receipt(response.receipt());
      status = visit(response);
      request.set_give_back(!status.ok());
      if (stop_when_caught_up && response.caught_up()) break;
      *request.mutable_wait() = ToProto(!stop_when_caught_up         ? kWait
                                        : response.changes().empty() ? kWait / 10
                                                                     : absl::ZeroDuration());
      backoff.Reset();
    }
  }
  if (request.receipt().empty() || absl::IsUnavailable(status)) return status;
  request.set_leave(true);
  v1::PullChangesResponse ignored;
  // If this fails, the lease runs out.
  PullOnce(*connection_, Cancellation(), request, ignored).IgnoreError();
  return status;
}

}  // namespace statehive::client
