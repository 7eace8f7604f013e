// WatchInstances. A watcher reads a piece of the journal on a pool's thread, writes it to the
// client, and reads on when that is done. Once it has caught up, it waits for the feed.

#include <algorithm>
#include <atomic>
#include <utility>

#include "proto/mapping/responses.h"
#include "server/query/watch.h"
#include "server/rpc/handlers/stream.h"
#include "server/rpc/handlers/watch_room.h"

namespace statehive {
namespace {

// Idle watchers get a token less often when they are very many. Clients give up after 8 s.
Micros TokenPeriod(int64_t watchers) {
  return std::clamp(watchers * 100, 3 * kSecond, 6 * kSecond);
}

absl::StatusOr<WatchSpec> ToWatchSpec(const Call& call, const v1::WatchInstancesRequest& request) {
  absl::StatusOr<Filter> filter = ScopedFilter(call, request.filter());
  if (!filter.ok()) return filter.status();
  WatchSpec::Start start = WatchSpec::Start::kNow;
  if (!request.resume_token().empty()) start = WatchSpec::Start::kToken;
  if (request.with_current()) start = WatchSpec::Start::kWithCurrent;
  if (request.from_oldest()) start = WatchSpec::Start::kOldest;
  return WatchSpec{*std::move(filter), start, request.resume_token(), request.skip_variable_only(),
                   request.stop_when_caught_up()};
}

class ResponseWriter final : public Watch::Reader {
 public:
  explicit ResponseWriter(Hive& hive) : clock_(hive.clock()), feed_(hive.feed()) {}

  bool OnCurrent(const InstanceView& instance) override {
    out_.Message(Field::kCurrentFieldNumber, [&] { WriteInstance(instance, clock_, out_); });
    return out_.size() < feed_.bytes_for_each();
  }
  bool OnChange(const StoredChange& change, bool left_filter) override {
    out_.Message(Field::kChangesFieldNumber, [&] {
      WriteChange(change, clock_, out_);
      out_.Number(v1::Change::kLeftFilterFieldNumber, left_filter ? 1 : 0);
    });
    return out_.size() < feed_.bytes_for_each();
  }

  void OnFilterErrors(FilterErrors&& errors) override { errors_.Add(std::move(errors)); }

  bool empty() const { return out_.size() == 0 && errors_.empty(); }
  // Writes the response to the stream, and begins the next.
  void Send(const std::string& token, bool caught_up, Stream& stream, Stream::Done done) {
    out_.Text(Field::kResumeTokenFieldNumber, token);
    out_.Number(Field::kCaughtUpFieldNumber, caught_up ? 1 : 0);
    WriteFilterErrors(Field::kFilterErrorsFieldNumber, std::exchange(errors_, {}), out_);
    stream.Write(bytes_.view(), std::move(done));
    bytes_.Clear();
    if (caught_up) bytes_ = {};  // An idle watcher holds no buffer.
  }

 private:
  using Field = v1::WatchInstancesResponse;

  const Clock& clock_;
  const Feed& feed_;
  FilterErrors errors_;
  ByteWriter bytes_;
  WireWriter out_{bytes_};
};

class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(Call call, v1::WatchInstancesRequest request, std::shared_ptr<Stream> stream,
          StreamThreads& threads)
      : call_(std::move(call)),
        request_(std::move(request)),
        stream_(std::move(stream)),
        threads_(threads) {}

  void Start() {
    if (const absl::Status opened = Open(); !opened.ok()) return Finish(opened);
    stream_->OnEnd([self = shared_from_this()]() mutable {
      self->cancelled_ = true;
      Post(std::move(self), [](Watcher& watcher) { watcher.watch_->Interrupt(); });
    });
    Step();
  }

 private:
  absl::Status Open() {
    ++call_.stats.watchers;
    if (absl::Status room = CheckRoomToWatch(call_); !room.ok()) return room;
    absl::StatusOr<WatchSpec> spec = ToWatchSpec(call_, request_);
    if (!spec.ok()) return spec.status();
    absl::StatusOr<std::unique_ptr<Watch>> started = Watch::Start(call_.hive, *std::move(spec));
    if (!started.ok()) return started.status();
    watch_ = *std::move(started);
    return absl::OkStatus();
  }

  // Callbacks hand their work, and their reference, to a pool. Then gRPC's threads never wait for
  // the feed's lock, and the watcher is never freed under that lock.
  static void Post(std::shared_ptr<Watcher> self, absl::AnyInvocable<void(Watcher&)> work,
                   bool may_be_slow = false) {
    TaskPool& pool = may_be_slow ? self->threads_.slow_watchers : self->threads_.watchers;
    pool.Post([self = std::move(self), work = std::move(work)]() mutable { work(*self); });
  }
  static void PostStep(std::shared_ptr<Watcher> self) {
    const bool may_be_slow = self->watch_->may_be_slow();
    Post(std::move(self), [](Watcher& watcher) { watcher.Step(); }, may_be_slow);
  }

  // Counts one of the things that the next step waits for: a write, and news from the feed.
  // Under the feed's lock `self` is never the last reference, as Interrupt has yet to get that
  // lock.
  static void NoteReady(std::shared_ptr<Watcher> self) {
    if (--self->awaited_ == 0) PostStep(std::move(self));
  }

  void Step() {
    if (cancelled_) return Finish(absl::CancelledError());
    if (is_complete_) return Finish(absl::OkStatus());
    const absl::StatusOr<bool> read = watch_->Read(response_);
    if (!read.ok()) return Finish(read.status());
    if (const absl::Status allowed = call_.caller->Continue(); !allowed.ok())
      return Finish(allowed);
    const bool caught_up = *read;
    const Micros now = SteadyMicros();
    is_complete_ = caught_up && request_.stop_when_caught_up();
    const bool writes = !response_.empty() || (caught_up && !told_caught_up_) || now >= next_token_;
    const bool waits = caught_up && !is_complete_;
    awaited_ = 1 + (writes ? 1 : 0);
    if (writes) {
      told_caught_up_ = caught_up;
      next_token_ = now + TokenPeriod(call_.stats.watchers);
      response_.Send(watch_->Token(), caught_up, *stream_,
                     [self = shared_from_this()](bool ok) mutable {
                       if (!ok) self->cancelled_ = true;
                       NoteReady(std::move(self));
                     });
    }
    if (!waits) return NoteReady(shared_from_this());
    watch_->NotifyOfMore(next_token_ - now,
                         [self = shared_from_this()]() mutable { NoteReady(std::move(self)); });
  }

  void Finish(const absl::Status& status) {
    --call_.stats.watchers;
    stream_->Finish(status);
  }

  const Call call_;
  const v1::WatchInstancesRequest request_;
  const std::shared_ptr<Stream> stream_;
  StreamThreads& threads_;
  std::unique_ptr<Watch> watch_;
  ResponseWriter response_{*call_.hive};
  Micros next_token_ = 0;  // Starts at 0, so that the first response goes at once.
  bool told_caught_up_ = false;
  bool is_complete_ = false;
  std::atomic<int> awaited_ = 0;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

void ServeWatch(Call call, v1::WatchInstancesRequest request, std::shared_ptr<Stream> stream,
                StreamThreads& threads) {
  auto watcher =
      std::make_shared<Watcher>(std::move(call), std::move(request), std::move(stream), threads);
  threads.slow_watchers.Post([watcher = std::move(watcher)] { watcher->Start(); });
}

}  // namespace statehive
