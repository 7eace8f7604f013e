// Client::Watch and Client::StreamTasks, which hide reconnects from their callers.

#include <deque>
#include <string>

#include "absl/time/clock.h"
#include "client/lib/client.h"
#include "client/lib/retry.h"
#include "client/lib/transport.h"

namespace statehive::client {
namespace {

// A server sends a resume token every few seconds, so a longer silence means that it is gone. Pings
// alone would miss a frozen server behind a proxy.
constexpr absl::Duration kLongestSilence = absl::Seconds(8);

// How one connection's part of a watch ended.
struct WatchEnd {
  absl::Status status;
  bool by_server = false;  // False if the visitor ended it; its errors are never retried.
};

absl::Status ReleaseHeld(std::deque<std::string>& held, Visitor<v1::WatchInstancesResponse> visit) {
  for (v1::WatchInstancesResponse response; !held.empty(); held.pop_front()) {
    response.ParseFromString(held.front());
    if (absl::Status status = visit(response); !status.ok()) return status;
  }
  return absl::OkStatus();
}

// Reads `stream` to its end, keeping `request` at the point from which to resume.
WatchEnd FollowWatch(Stream& stream, v1::WatchInstancesRequest& request, Backoff& backoff,
                     Visitor<v1::WatchInstancesResponse> visit) {
  // A response with no resume token would come again after a reconnect. So hold it here, serialized
  // to save memory, until a response with a token arrives.
  std::deque<std::string> held;
  // A change has many small parts, which an arena allocates and frees several times faster.
  google::protobuf::ArenaOptions large_blocks;
  large_blocks.max_block_size = 64 << 10;
  google::protobuf::Arena arena(large_blocks);
  v1::WatchInstancesResponse* latest = nullptr;
  const auto read = [&](absl::Time deadline) {
    arena.Reset();
    latest = google::protobuf::Arena::CreateMessage<v1::WatchInstancesResponse>(&arena);
    return stream.Read(*latest, deadline);
  };
  absl::StatusOr<bool> more = read(backoff.deadline());
  const bool subscribed = more.ok() && *more;
  // No deadline before the first token, since gathering the current instances may take any time.
  const auto next_deadline = [&] {
    return request.resume_token().empty() ? absl::InfiniteFuture() : absl::Now() + kLongestSilence;
  };
  for (; more.ok() && *more; more = read(next_deadline())) {
    const v1::WatchInstancesResponse& response = *latest;
    if (response.resume_token().empty()) {
      held.push_back(response.SerializeAsString());
      continue;
    }
    absl::Status status = ReleaseHeld(held, visit);
    if (status.ok()) status = visit(response);
    if (!status.ok()) return {status};
    request.set_resume_token(response.resume_token());
  }
  if (subscribed) backoff.Reset();
  if (subscribed && absl::IsDeadlineExceeded(more.status()))
    more = absl::UnavailableError("the watch has fallen silent");
  if (!more.ok()) return {more.status(), /*by_server=*/true};
  if (request.stop_when_caught_up()) return {ReleaseHeld(held, visit)};
  return {absl::UnavailableError("the server ended the watch"), /*by_server=*/true};
}

}  // namespace

absl::Status Client::Watch(v1::WatchInstancesRequest request,
                           Visitor<v1::WatchInstancesResponse> visit) const {
  Backoff backoff(*connection_, timeout_, cancellation_);
  while (true) {
    if (absl::Status up = backoff.AwaitServer(); !up.ok()) return up;
    Stream stream(*connection_, MethodPath("WatchInstances"), cancellation_);
    stream.Write(Serialize(request), backoff.deadline(), Stream::Then::kEnd);
    const WatchEnd end = FollowWatch(stream, request, backoff, visit);
    if (!end.by_server) return end.status;
    if (absl::Status again = backoff.Pause(end.status); !again.ok()) return again;
  }
}

absl::Status Client::StreamTasks(const v1::StreamTasksRequest& request,
                                 Visitor<v1::StreamTasksResponse> visit) const {
  Backoff backoff(*connection_, timeout_, cancellation_);
  while (true) {
    if (absl::Status up = backoff.AwaitServer(); !up.ok()) return up;
    Stream stream(*connection_, MethodPath("StreamTasks"), cancellation_);
    stream.Write(Serialize(request), backoff.deadline(), Stream::Then::kEnd);
    v1::StreamTasksResponse response;
    absl::StatusOr<bool> more;
    while ((more = stream.Read(response, absl::Now() + kLongestSilence)).value_or(false)) {
      backoff.Reset();
      if (absl::Status status = visit(response); !status.ok()) return status;
    }
    const bool is_lost = more.ok() || absl::IsDeadlineExceeded(more.status());
    absl::Status again = backoff.Pause(
        is_lost ? absl::UnavailableError("the stream of tasks has fallen silent") : more.status());
    if (!again.ok()) return again;
  }
}

}  // namespace statehive::client
