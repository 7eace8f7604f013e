// A route takes messages from a source to a sink, and any source can feed any sink. A source
// acknowledges a message only after the sink has made it durable, or has refused it for good.
//
// To add a system, such as another kind of broker, write a source or a sink for it, and give it a
// key in bridge_file.cc.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_ROUTE_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_ROUTE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/cli/bridge/formula.h"
#include "client/lib/client.h"

namespace statehive::cli {

struct Parcel {
  std::vector<Value> values;  // For the source's names.
  Value body;                 // What a sink sends, unless the file says otherwise.
  Value cloud_event;          // If set, it wraps `body`, and is what other systems get.
  std::string key;            // Parcels with the same key are delivered in order.
  std::string id;  // The same each time that the source gives this parcel; empty if it has none.
  std::string traceparent;
  bool is_gone = false;  // It says that what it is about no longer exists.

  // An error from the source, if it could not read the message, or else from the sink.
  absl::Status refusal;
  Value answer;            // The sink's, if it has one.
  bool is_repeat = false;  // The sink had it already.

  const Value& for_other_systems() const { return cloud_event.is_undefined() ? body : cloud_event; }
};

// What a route's source and sink report to. Thread-safe.
class RouteLog {
 public:
  using Writer = std::function<void(absl::string_view line)>;

  RouteLog(std::string route, Writer write) : route_(std::move(route)), write_(std::move(write)) {}

  const std::string& route() const { return route_; }
  void Note(absl::string_view line) const;
  // Like Note, but a flood gives only a line each second.
  void Warn(absl::string_view line);
  // Counts and logs a failure, and waits before attempt number `attempt`, which counts from 1, for
  // at least `least`. Gives CANCELLED if `stop` is.
  absl::Status PauseAfter(absl::string_view failure, int attempt, const client::Cancellation& stop,
                          absl::Duration least = absl::ZeroDuration());

  std::atomic<uint64_t> delivered = 0;
  std::atomic<uint64_t> repeated = 0;
  std::atomic<uint64_t> skipped = 0;
  std::atomic<uint64_t> refused = 0;
  std::atomic<uint64_t> retries = 0;

 private:
  const std::string route_;
  const Writer write_;
  std::atomic<int64_t> last_warning_second_ = 0;
};

// Thread-safe.
class ParcelSink {
 public:
  virtual ~ParcelSink() = default;
  // Waits out every passing failure. After OK, each parcel is durable or has a refusal. After an
  // error, such as CANCELLED, nothing is known of any.
  virtual absl::Status Deliver(absl::Span<Parcel* const> parcels,
                               const client::Cancellation& stop) = 0;
};

class ParcelSource {
 public:
  // Like ParcelSink::Deliver. It also stops a while after the bridge is told to.
  using Forward =
      std::function<absl::Status(absl::Span<Parcel> parcels, const client::Cancellation& stop)>;

  virtual ~ParcelSource() = default;
  // Runs until `stop` is cancelled, or until a failure that waiting cannot mend.
  virtual absl::Status Run(const Forward& forward, const client::Cancellation& stop) = 0;

  std::vector<std::string> names;  // What the route's expressions can read.
  bool gives_states = false;       // A parcel replaces the one before it of the same key.
  bool takes_refusals = false;     // It passes them on, so they are no dead letters.
};

// What a source or a sink is made with.
struct RouteParts {
  const std::string& name;  // Names the route to a broker or to the server.
  const client::Client& client;
  RouteLog& log;
};

struct Route {
  absl::Status Run(const client::Cancellation& stop);

  std::unique_ptr<RouteLog> log;
  std::unique_ptr<ParcelSource> source;
  Formula condition;
  std::unique_ptr<ParcelSink> sink;
  std::unique_ptr<ParcelSink> dead_letters;  // May be null.
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_ROUTE_H_
