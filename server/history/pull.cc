#include "server/history/pull.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "engine/base/text.h"
#include "os/clocks.h"
#include "proto/mapping/proto_wire.h"
#include "proto/mapping/values.h"
#include "server/history/compression.h"
#include "server/journal/countdown.h"
#include "server/journal/store_header.h"
#include "server/query/token.h"

namespace statehive {
namespace {

using Member = Subscription::Member;
using PullField = v1::PullChangesResponse;

constexpr size_t kDeliveryBytes = 2 << 20;
constexpr size_t kMaxMembers = 256;
constexpr Micros kDefaultLease = 30 * kSecond;
constexpr Micros kLongestWait = 20 * kSecond;
// A member that waits looks this often for lanes that have become free.
constexpr Micros kLookPeriod = 500 * kMillisecond;

// Says which changes a response held: all of those lanes, up to `end`.
struct Receipt {
  static std::optional<Receipt> Decode(absl::string_view token) {
    const std::string bytes = DecodeToken(token).value_or("");
    ByteReader in(bytes);
    const Receipt receipt{in.Word(), in.Word(), in.Varint(), in.Word(), in.Varint()};
    return in.ok() && in.empty() ? std::optional(receipt) : std::nullopt;
  }
  std::string Encode() const {
    ByteWriter out;
    out.Word(subscription);
    out.Word(member);
    out.Varint(turn);
    out.Word(lanes);
    out.Varint(end);
    return EncodeToken(out.view());
  }

  uint64_t subscription = 0;
  uint64_t member = 0;
  uint64_t turn = 0;
  LaneSet lanes = 0;
  Position end = 0;
};

void Acknowledge(Subscription& subscription, LaneSet lanes, Position end) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if ((lanes >> lane & 1) != 0)
      subscription.acknowledged[lane] = std::max(subscription.acknowledged[lane], end);
  }
}

// The member keeps what it has, up to an even share, and takes the free lanes that are furthest
// behind.
void ShareLanes(Subscription& subscription, Member& own) {
  const int share =
      static_cast<int>((kLanes + subscription.members.size() - 1) / subscription.members.size());
  while (std::popcount(own.lanes) > share) own.lanes &= own.lanes - 1;
  LaneSet taken = 0;
  for (const Member& member : subscription.members) taken |= member.lanes;
  std::array<int, kLanes> lanes;
  std::iota(lanes.begin(), lanes.end(), 0);
  std::ranges::stable_sort(lanes, {}, [&](int lane) { return subscription.acknowledged[lane]; });
  for (const int lane : lanes) {
    if ((taken >> lane & 1) == 0 && std::popcount(own.lanes) < share)
      own.lanes |= LaneSet{1} << lane;
  }
}

// Gathers the next changes of some lanes.
class Gatherer final : public Watch::Reader {
 public:
  Gatherer(Hive& hive, const Subscription& subscription, LaneSet lanes, int most, ByteWriter& out)
      : hive_(hive),
        subscription_(subscription),
        lanes_(lanes),
        room_(most),
        out_(out),
        end(subscription.OldestOf(lanes)) {}

  // Returns once it has some, `until` has passed, or there can be no more.
  absl::Status Run(Micros until) {
    absl::Status status;
    while (status.ok() && end < subscription_.spilled_to && count == 0) status = ReadBacklog();
    if (!status.ok() || count > 0 || subscription_.health != Subscription::Health::kSound)
      return status;
    absl::StatusOr<std::unique_ptr<Watch>> started = subscription_.WatchFrom(hive_, end);
    if (!started.ok()) return started.status();
    watch_ = *std::move(started);
    for (const Micros read_until = std::max(until, SteadyMicros() + kLookPeriod);;) {
      const absl::StatusOr<bool> read = watch_->Read(*this);
      end = std::max(end, watch_->position());
      if (!read.ok()) return count > 0 ? absl::OkStatus() : read.status();
      caught_up = *read;
      if (is_full() || (caught_up && count > 0) ||
          SteadyMicros() >= (caught_up ? until : read_until))
        return absl::OkStatus();
      if (!caught_up) continue;
      Await([&](Journal::Done done) {
        watch_->NotifyOfMore(until - SteadyMicros(),
                             [done = std::move(done)]() mutable { done(absl::OkStatus()); });
      }).IgnoreError();
      if (absl::Status ended = hive_.journal().status(); !ended.ok()) return ended;
    }
  }

  bool OnCurrent(const InstanceView&) override { return true; }
  bool OnChange(const StoredChange& change, bool left_filter) override {
    if (!Wants(LaneOfId(change.id), watch_->position())) return true;
    Add([&] { WriteDelivery(change, left_filter, hive_.clock(), out_); });

    return !is_full();
  }

 private:
  bool Wants(int lane, Position position) const {
    return (lanes_ >> lane & 1) != 0 && position >= subscription_.acknowledged[lane];
  }
  bool is_full() const { return count >= room_ || out_.size() >= kDeliveryBytes; }
  void Add(auto write) {
    WireWriter(out_).Message(PullField::kChangesFieldNumber, write);
    ++count;
  }

  absl::Status ReadBacklog() {
    const absl::StatusOr<std::optional<Blob>> found = ReadNextBlob(
        hive_.journal().store(), subscription_.BacklogPrefix(), subscription_.BacklogKey(end + 1));
    if (!found.ok()) return found.status();
    const Blob blob = found->value_or(Blob());
    Position chunk_end = 0;
    if (!absl::SimpleHexAtoi(blob.key.substr(blob.key.rfind('/') + 1), &chunk_end)) {
      end = subscription_.spilled_to;
      return absl::OkStatus();
    }
    const std::string chunk = Decompress(blob.bytes).value_or("\xff");
    ByteReader in(chunk);
    while (!in.empty()) {
      const Position position = in.Varint();
      const int lane = in.Byte() % kLanes;
      const absl::string_view change = in.Text();
      if (!in.ok() || !Wants(lane, position)) continue;
      if (is_full()) {
        end = position;
        return absl::OkStatus();
      }
      Add([&] { out_.Raw(change); });
    }
    end = chunk_end;
    return in.ok() ? absl::OkStatus()
                   : absl::DataLossError(
                         "the subscription's backlog is damaged; restore it from a backup");
  }

  Hive& hive_;
  const Subscription& subscription_;
  const LaneSet lanes_;
  const int room_;
  ByteWriter& out_;
  std::unique_ptr<Watch> watch_;

 public:
  Position end;  // It has all their changes up to here.
  int count = 0;
  bool caught_up = false;
};

class Pull {
 public:
  Pull(Hive& hive, const v1::PullChangesRequest& request, Receipt brought, Micros lease,
       const AccessScope* scope)
      : hive_(hive), request_(request), scope_(scope), brought_(brought), lease_(lease) {}

  absl::Status Run(Micros wait, absl::FunctionRef<bool()> is_cancelled, ByteWriter& out) {
    const int most = request_.max_changes() > 0 ? request_.max_changes() : INT32_MAX;
    for (const Micros until = SteadyMicros() + wait;;) {
      if (absl::Status turn = TakeTurn(); !turn.ok() || request_.leave()) return turn;
      const Micros look_until = std::min(until, SteadyMicros() + kLookPeriod);
      Gatherer own(hive_, subscription_, given_.lanes, most, out);
      const absl::Status gathered = given_.lanes == 0 ? absl::OkStatus() : own.Run(look_until);
      // The journal was trimmed after the subscription was read, so the backlog has the changes
      // now.
      if (absl::IsOutOfRange(gathered) && std::exchange(missed_at_, own.end) != own.end) continue;
      if (!gathered.ok()) return absl::IsOutOfRange(gathered) ? Broken() : gathered;
      given_.end = given_.lanes == 0 ? 0 : own.end;
      const bool is_broken = subscription_.health == Subscription::Health::kBroken;
      if (own.count == 0 && is_broken && given_.lanes != 0) return Broken();
      if (own.count > 0 || SteadyMicros() >= until || is_retry_ || is_cancelled()) {
        WireWriter response(out);
        response.Text(PullField::kReceiptFieldNumber, given_.Encode());
        const bool has_none = own.count == 0 && (own.caught_up || given_.lanes == 0);
        response.Number(PullField::kCaughtUpFieldNumber, has_none && OthersHaveNone() ? 1 : 0);
        return absl::OkStatus();
      }
      if (given_.lanes == 0) hive_.journal().WaitPast(UINT64_MAX, look_until - SteadyMicros());
    }
  }

 private:
  absl::Status Broken() const {
    return absl::DataLossError(absl::StrCat("the subscription ", Quote(request_.subscription()),
                                            " is broken: its backlog reached its cap, and it has "
                                            "kept no changes since; delete it, and make it again"));
  }

  bool OthersHaveNone() {
    if (given_.lanes == ~LaneSet{0}) return true;
    ByteWriter unused;
    Gatherer others(hive_, subscription_, ~given_.lanes, 1, unused);
    return others.Run(0).ok() && others.count == 0 && others.caught_up;
  }

  absl::Status TakeTurn() {
    for (;;) {
      absl::StatusOr<Subscription> read =
          Subscription::Read(hive_, request_.subscription(), scope_);
      if (!read.ok()) return read.status();
      subscription_ = *std::move(read);
      if (subscription_.health == Subscription::Health::kDeleted)
        return absl::NotFoundError("the subscription has been deleted");
      const absl::StatusOr<Receipt> next = Decide();
      if (!next.ok()) return next.status();
      const absl::Status written = subscription_.Write(hive_);
      if (absl::IsAborted(written)) continue;
      // What was gathered in vain need not be read again, even if that is not stored.
      Acknowledge(subscription_, given_.lanes & next->lanes, given_.end);
      given_ = *next;
      return written;
    }
  }

  // Changes `subscription_` as this call needs, and gives the lanes that the member has afterwards.
  absl::StatusOr<Receipt> Decide() {
    const Micros now = hive_.clock().Now();
    const bool is_first_turn = given_.member == 0;
    const uint64_t id = brought_.member != 0 ? brought_.member : call_;
    std::vector<Member>& members = subscription_.members;
    const bool had_acknowledged = subscription_.OldestOf(brought_.lanes) >= brought_.end;
    std::erase_if(members,
                  [&](const Member& member) { return member.id != id && member.lease_end <= now; });
    auto own = std::ranges::find(members, id, &Member::id);
    const bool is_known = own != members.end();
    if (is_first_turn) is_retry_ = is_known && own->turn == brought_.turn + 1;
    const bool is_in_turn = !is_known       ? had_acknowledged
                            : is_first_turn ? is_retry_ || own->turn == brought_.turn
                                            : own->call == call_;
    if (!is_in_turn || (brought_.member != 0 && brought_.subscription != subscription_.id)) {
      return absl::AbortedError(
          "this member's lease ran out, so another gets its last changes; go on with no receipt");
    }
    if (!is_known && members.size() >= kMaxMembers)
      return absl::ResourceExhaustedError(
          absl::StrCat("the subscription has its limit of ", kMaxMembers, " members"));
    if (!is_known) own = members.insert(own, {id});

    if (is_first_turn && !request_.give_back())
      Acknowledge(subscription_, brought_.lanes, brought_.end);
    const Member before =
        std::exchange(*own, {id, brought_.turn + 1, call_, own->lease_end, own->lanes});
    // An earlier try may have been answered after all, so a retry gives no lane away.
    if (!is_retry_ || own->lanes == 0) ShareLanes(subscription_, *own);
    if (is_first_turn || own->lanes != before.lanes ||
        own->lease_end < now + lease_ + kLookPeriod) {
      own->lease_end = now + lease_ + lease_ / 4 + kLookPeriod;
      Acknowledge(subscription_, given_.lanes, given_.end);
    }
    const Receipt next{subscription_.id, id, own->turn, own->lanes};
    if (request_.leave()) members.erase(own);
    return next;
  }

  Hive& hive_;
  const v1::PullChangesRequest& request_;
  const AccessScope* const scope_;
  const Receipt brought_;
  const Micros lease_;
  const uint64_t call_ = absl::Uniform<uint64_t>(absl::BitGen()) | 1;
  Subscription subscription_;
  Receipt given_;
  bool is_retry_ = false;
  Position missed_at_ = UINT64_MAX;
};

}  // namespace

absl::Status PullChanges(Hive& hive, const v1::PullChangesRequest& request,
                         absl::FunctionRef<bool()> is_cancelled, ByteWriter& out,
                         const AccessScope* scope) {
  const std::optional<Receipt> receipt =
      request.receipt().empty() ? Receipt() : Receipt::Decode(request.receipt());
  if (!receipt.has_value())
    return absl::InvalidArgumentError("that is not a receipt; pass the last response's unchanged");
  const absl::StatusOr<Micros> lease = ToMicros(request.lease());
  if (!lease.ok()) return lease.status();
  const absl::StatusOr<Micros> wait = ToMicros(request.wait());
  if (!wait.ok()) return wait.status();
  return Pull(hive, request, *receipt, *lease > 0 ? *lease : kDefaultLease, scope)
      .Run(std::min(*wait, kLongestWait), is_cancelled, out);
}

}  // namespace statehive
