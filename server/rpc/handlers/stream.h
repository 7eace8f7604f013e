// The calls that stay open for long: watches and command streams. They are driven by callbacks, so
// one that is waiting holds no thread.
//
// A stream may be used from any thread, within the limits below.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_STREAM_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_STREAM_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/handlers/task_pool.h"

namespace statehive {

// A call's connection. No method blocks.
//
// At most one read and one write may be under way. Their callbacks run on threads that must not be
// held up, and get false once the client is gone or, for a read, has no more to send.
class Stream {
 public:
  using Done = absl::AnyInvocable<void(bool ok)>;

  virtual ~Stream() = default;
  virtual void Read(std::string& bytes, Done done) = 0;
  void Write(absl::string_view bytes, Done done) { Write(bytes, std::move(done), false); }
  // With `more_follows`, the bytes may wait for the next write, which must come at once.
  virtual void Write(absl::string_view bytes, Done done, bool more_follows) = 0;
  // Call it once, with no read or write under way.
  virtual void Finish(const absl::Status& status) = 0;
  // Calls back, perhaps at once, when the call has ended or the client has cancelled it.
  // Only the streams of watches and of tasks support this.
  virtual void OnEnd(absl::AnyInvocable<void()> callback) = 0;
};

inline constexpr int kMaxSlowCalls = 5000;  // Lists, streams and the like that may be open at once.

// Slow work has threads of its own, so that it cannot hold up the quick work of other calls.
struct StreamThreads {
  explicit StreamThreads(int cores) : commands(cores + 1), watchers(cores + 1) {}

  TaskPool commands;
  TaskPool watchers;             // They may wait for the store.
  TaskPool slow_watchers{256};   // They wait for worker threads, or evaluate `where`.
  TaskPool slow{kMaxSlowCalls};  // One for each call if need be, so that no client can fill it.
};

// These return at once, and finish the stream later. `threads` outlives it.
void ServeWatch(Call call, v1::WatchInstancesRequest request, std::shared_ptr<Stream> stream,
                StreamThreads& threads);
void ServeCommandStream(Call call, std::shared_ptr<Stream> stream, StreamThreads& threads);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_STREAM_H_
