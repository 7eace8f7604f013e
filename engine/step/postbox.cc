#include "engine/step/postbox.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

enum PostboxField : uint8_t { kLastPostedNumber, kPostedCount, kFirstBucket };
enum PostedField : uint8_t { kPostedDue, kPostedNumber, kPostedId, kPostedName, kPostedData };

// A postbox has one bucket until it holds this many entries, and then this many buckets.
constexpr size_t kPostboxBuckets = 64;
constexpr int64_t kPostCost = 20;

int64_t IntegerAt(const Value& array, size_t index) {
  return static_cast<int64_t>(array.items()[index].number());
}

std::pair<Micros, int64_t> PostedOrder(const Value& entry) {
  return {IntegerAt(entry, kPostedDue), IntegerAt(entry, kPostedNumber)};
}

Posted UnpackPosted(const Value& entry, Micros shift) {
  const absl::Span<const Value> parts = entry.items();
  return {IntegerAt(entry, kPostedDue) + shift, parts[kPostedId], parts[kPostedName],
          parts[kPostedData]};
}

// Takes the postbox out of the row, so that it changes in place, and puts it back when done.
class OpenPostbox {
 public:
  explicit OpenPostbox(StepContext& context)
      : context_(context),
        timer_(context.parts().postbox_timer),
        box_(context.TakeRare(RareField::kPostbox)) {
    if (box_.is_undefined())
      box_ = Value::Array({Value::Number(0), Value::Number(0), Value::Array()});
    shift_ = Postponement(context, timer_, FirstDue());
  }
  OpenPostbox(const OpenPostbox&) = delete;
  OpenPostbox& operator=(const OpenPostbox&) = delete;
  ~OpenPostbox() {
    const Micros due = FirstDue();
    SetDeadline(context_.row(), timer_, due == kNever ? kNever : due + shift_);
    context_.SetRare(RareField::kPostbox, due == kNever ? Value() : std::move(box_));
  }

  void Add(const Posted& posted) {
    if (box_.items().size() == kFirstBucket + 1 &&
        std::cmp_greater_equal(IntegerAt(box_, kPostedCount), kPostboxBuckets)) {
      const Value all = box_.items()[kFirstBucket];
      box_.Splice(kFirstBucket, 1, std::vector<Value>(kPostboxBuckets, Value::Array()));
      for (const Value& entry : all.items()) Insert(entry);
    }
    Count(kLastPostedNumber, 1);
    Count(kPostedCount, 1);
    Insert(Value::Array({Value::Number(static_cast<double>(posted.due - shift_)),
                         box_.items()[kLastPostedNumber], posted.id, posted.name, posted.data}));
  }

  void Remove(const Value& id) {
    const size_t bucket = BucketOf(id, 0);
    for (size_t at = box_.items()[bucket].items().size(); at-- > 0;) {
      if (box_.items()[bucket].items()[at].items()[kPostedId] == id) Erase(bucket, at);
    }
  }

  std::optional<Posted> Take(Micros limit) {
    const size_t bucket = FirstBucket();
    if (bucket == 0) return std::nullopt;
    Posted first = UnpackPosted(box_.items()[bucket].items().front(), shift_);
    if (first.due > limit) return std::nullopt;
    Erase(bucket, 0);
    return first;
  }

 private:
  void Count(PostboxField field, int more) {
    box_.SetItem(field, Value::Number(box_.items()[field].number() + more));
  }

  size_t BucketOf(const Value& id, int64_t number) const {
    const uint64_t hash =
        id.is_string() ? XXH3_64bits(id.string().data(), id.string().size()) : number;
    return kFirstBucket + hash % (box_.items().size() - kFirstBucket);
  }

  void Insert(const Value& entry) {
    box_.UpdateItem(
        BucketOf(entry.items()[kPostedId], IntegerAt(entry, kPostedNumber)), [&](Value& bucket) {
          const absl::Span<const Value> entries = bucket.items();
          const size_t place =
              std::ranges::upper_bound(entries, PostedOrder(entry), {}, PostedOrder) -
              entries.begin();
          context_.Spend(std::ssize(entries) / 16);
          place == entries.size() ? bucket.Append(entry) : bucket.Splice(place, 0, {entry});
        });
  }

  void Erase(size_t bucket, size_t position) {
    box_.UpdateItem(bucket, [&](Value& entries) { entries.EraseItem(position); });
    Count(kPostedCount, -1);
  }

  // The bucket with the earliest entry, or 0 if there is none.
  size_t FirstBucket() const {
    const absl::Span<const Value> buckets = box_.items();
    size_t first = 0;
    std::pair<Micros, int64_t> earliest(kNever, 0);
    for (size_t bucket = kFirstBucket; bucket < buckets.size(); ++bucket) {
      const absl::Span<const Value> entries = buckets[bucket].items();
      if (entries.empty()) continue;
      if (const auto order = PostedOrder(entries.front()); order < earliest) {
        earliest = order;
        first = bucket;
      }
    }
    return first;
  }

  Micros FirstDue() const {
    const size_t bucket = FirstBucket();
    return bucket == 0 ? kNever : IntegerAt(box_.items()[bucket].items().front(), kPostedDue);
  }

  StepContext& context_;
  const int timer_;
  Value box_;
  Micros shift_ = 0;
};

}  // namespace

Value PostedIdOfTag(absl::string_view tag) {
  return Value::String(absl::StrCat(absl::string_view("\0", 1), tag));
}

void Post(StepContext& context, const Posted& posted) {
  if (IsFinished(context.row().status()) || !context.Spend(kPostCost)) return;
  if (CountPosted(context.row()) >= kMaxPosted) {
    return context.Fail(absl::ResourceExhaustedError(
        absl::StrCat("the instance has its limit of ", kMaxPosted, " delayed events waiting")));
  }
  context.Fail(CheckValueLimits(posted.data));
  if (!context.failed()) OpenPostbox(context).Add(posted);
}

void CancelPosted(StepContext& context, const Value& id) {
  if (CountPosted(context.row()) > 0 && context.Spend(kPostCost)) OpenPostbox(context).Remove(id);
}

std::optional<Posted> TakePosted(StepContext& context, Micros limit) {
  if (CountPosted(context.row()) == 0) return std::nullopt;
  return OpenPostbox(context).Take(limit);
}

Input BeginPosted(const Posted& posted, StepContext& context) {
  if (posted.ends_a_tag()) {
    const int tag = context.layout().tags.Find(posted.tag());
    if (tag != kNone) context.RemoveTag(tag);
    return {Input::Kind::kVariables};
  }
  context.Raise(posted.name, posted.data);
  if (!context.failed()) context.TakeRaised();
  return {Input::Kind::kEvent};
}

int CountPosted(RowView row) {
  const Value& box = GetRareField(row, RareField::kPostbox);
  return box.is_undefined() ? 0 : static_cast<int>(IntegerAt(box, kPostedCount));
}

std::vector<Posted> ListPosted(RowView row) {
  if (CountPosted(row) == 0) return {};
  std::vector<const Value*> entries;
  for (const Value& bucket : GetRareField(row, RareField::kPostbox).items().subspan(kFirstBucket)) {
    for (const Value& entry : bucket.items()) entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [](const Value* entry) { return PostedOrder(*entry); });
  std::vector<Posted> list;
  for (int position = 0; !entries.empty() && row.armed(position).timer != kNone; ++position) {
    const ArmedTimer armed = row.armed(position);
    if (row.layout().timers[armed.timer].kind != Layout::Timer::Kind::kPostbox) continue;
    const Micros shift = armed.deadline - IntegerAt(*entries.front(), kPostedDue);
    for (const Value* entry : entries) list.push_back(UnpackPosted(*entry, shift));
  }
  return list;
}

Micros Postponement(const StepContext& context, int timer, Micros deadline) {
  for (const RowView row : {RowView(context.row()), context.before()}) {
    const int position = row.FindArmed(timer);
    if (position != kNone && deadline != kNever) return row.armed(position).deadline - deadline;
  }
  return 0;
}

void SetDeadline(MutableRow row, int timer, Micros deadline) {
  const int position = row.FindArmed(timer);
  if (deadline == kNever) {
    row.Cancel(timer);
  } else if (position == kNone || row.armed(position).deadline != deadline) {
    row.Arm(timer, deadline);
  }
}

}  // namespace statehive
