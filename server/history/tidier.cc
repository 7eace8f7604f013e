#include "server/history/tidier.h"

#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_set.h"
#include "server/history/archivist.h"
#include "server/history/segment_io.h"

namespace statehive {
namespace {

constexpr size_t kSegmentsInAMerge = 8;
constexpr uint64_t kMaxBytesToMerge = 32 << 20;  // A larger segment is merged with no others.
constexpr size_t kChunksInAWrite = 16;

}  // namespace

Micros PurgeDelay(const Retention& retention) {
  return retention.age == kNever ? 24 * 3600 * kSecond : retention.age;
}

absl::StatusOr<bool> Tidier::Step(Manifest manifest) {
  // A merge never outlasts a step, so this one was cut short.
  if (manifest.merging != 0) manifest.garbage.push_back(std::exchange(manifest.merging, 0));
  UpdatePolicies(hive_.catalog(), manifest);
  MakeRoom(manifest);
  absl::Status status = manifest.Write(hive_);
  bool has_more = true;
  if (!status.ok()) {
    // Another node has changed it, or the store has failed.
  } else if (!manifest.garbage.empty() && manifest.copied_until <= hive_.clock().Now()) {
    status = DeleteGarbage(manifest);
  } else if (const absl::Span<const Segment> inputs = ChooseMerge(manifest); !inputs.empty()) {
    status = Merge(manifest, {inputs.begin(), inputs.end()});
  } else if (manifest.garbage.empty() && DuePurges(manifest) >= 0) {
    status = Scrub(manifest);
  } else {
    has_more = false;
  }
  if (!status.ok()) return absl::IsAborted(status) ? absl::StatusOr<bool>(false) : status;
  return has_more;
}

// What has no age of its own may take a quarter of the retention's size. Beyond that, the
// definition that has most loses its oldest.
void Tidier::MakeRoom(Manifest& manifest) const {
  struct Use {
    double bytes = 0;
    Micros oldest = kNever;
    Micros newest = 0;
  };
  for (;;) {
    absl::btree_map<absl::string_view, Use> uses;
    double total = 0;
    for (const Segment& segment : manifest.segments) {
      for (const auto& [kind, share] : segment.shares) {
        const Manifest::Policy& policy = manifest.PolicyOf(kind.first);
        const Micros cutoff = manifest.Cutoff(kind, hive_);
        const auto name = manifest.names.find(kind.first);
        if ((kind.second ? policy.transitions : policy.others) > 0 || share.newest <= cutoff ||
            name == manifest.names.end())
          continue;
        Use& use = uses[name->second];
        use = {use.bytes + share.BytesAfter(cutoff),
               std::min(use.oldest, std::max(share.oldest, cutoff + 1)),
               std::max(use.newest, share.newest)};
        total += share.BytesAfter(cutoff);
      }
    }
    if (total <= static_cast<double>(hive_.options().retention.bytes) / 4) return;
    const auto& [name, use] =
        *std::ranges::max_element(uses, {}, [](const auto& entry) { return entry.second.bytes; });
    Manifest::Policy& policy = manifest.policies[name];
    policy.evicted_until = use.oldest + (use.newest - use.oldest) / 4;
    policy.lacks_until = std::ranges::max(manifest.cursors);
  }
}

// Scrubbing rewrites much, so it waits until it can do many purges at once.
Micros Tidier::DuePurges(const Manifest& manifest) const {
  Micros newest = -1;
  if (manifest.scrubbed_at > 0 &&
      hive_.clock().Now() < manifest.scrubbed_at + PurgeDelay(hive_.options().retention) / 4)
    return newest;
  for (const auto& [hash, purge] : manifest.purges) {
    if (purge.position <= hive_.journal().retention().kept()) newest = std::max(newest, purge.time);
  }
  return newest;
}

absl::Span<const Segment> Tidier::ChooseMerge(const Manifest& manifest) const {
  const absl::Span<const Segment> segments = manifest.segments;
  size_t run = 0;
  for (size_t at = 0; at < segments.size(); ++at) {
    const bool is_small = segments[at].bytes() < kMaxBytesToMerge;
    run = !is_small ? 0 : at > 0 && segments[at].level == segments[at - 1].level ? run + 1 : 1;
    if (run == kSegmentsInAMerge) return segments.subspan(at + 1 - run, run);
  }
  const Micros purged = DuePurges(manifest);
  for (const Segment& segment : segments) {
    double live = 0;
    for (const auto& [kind, share] : segment.shares)
      live += share.BytesAfter(manifest.Cutoff(kind, hive_));
    if (live < 0.75 * static_cast<double>(segment.bytes()) ||
        (purged >= 0 && segment.purged_at <= purged))
      return {&segment, 1};
  }
  return {};
}

absl::Status Tidier::WriteForMerge(Manifest& manifest, const std::vector<Blob>& blobs,
                                   absl::FunctionRef<void(Manifest&)> change) {
  const uint64_t own = manifest.merging;
  for (;;) {
    change(manifest);
    if (absl::Status written = manifest.Write(hive_, blobs); !absl::IsAborted(written))
      return written;
    absl::StatusOr<Manifest> fresh = Manifest::Read(hive_);
    if (!fresh.ok()) return fresh.status();
    if (fresh->merging != own) return absl::AbortedError("another node has taken over");
    manifest = *std::move(fresh);
  }
}

absl::Status Tidier::Merge(Manifest& manifest, std::vector<Segment> inputs) {
  SegmentWriter writer;
  manifest.merging = writer.id();
  absl::Status status = manifest.Write(hive_);
  const Manifest rules = manifest;
  Micros purged_at = 0;
  for (const auto& [hash, purge] : rules.purges) purged_at = std::max(purged_at, purge.time + 1);
  absl::flat_hash_map<Segment::Kind, Micros> cutoffs;
  std::deque<SegmentReader> readers;  // Newest first.
  for (const Segment& input : inputs) {
    bool has_live = false;
    for (const auto& [kind, share] : input.shares)
      has_live |= share.newest > (cutoffs[kind] = rules.Cutoff(kind, hive_));
    if (has_live) readers.emplace_front(hive_.journal().store(), input);
  }

  while (status.ok()) {
    SegmentReader* first = nullptr;
    for (SegmentReader& reader : readers) {
      if (reader.Peek() != nullptr &&
          (first == nullptr || reader.Peek()->hash < first->Peek()->hash))
        first = &reader;
    }
    if (first == nullptr) break;
    const uint64_t hash = first->Peek()->hash;
    for (const Item* item = first->Peek();
         item != nullptr && item->hash == hash && writer.chunks_waiting() < kChunksInAWrite;
         first->Pop(), item = first->Peek()) {
      if (item->time > cutoffs[{item->definition, item->is_transition}] &&
          !rules.IsPurged(hash, item->revision()))
        writer.Add(*item);
    }
    if (writer.chunks_waiting() >= kChunksInAWrite)
      status = WriteForMerge(manifest, writer.TakeChunks(), [](Manifest&) {});
    if (stopping_) status.Update(absl::AbortedError("the server is stopping"));
  }
  for (const SegmentReader& reader : readers) status.Update(reader.status());
  if (!status.ok()) return status;

  Segment merged = writer.Finish();
  merged.level = inputs.front().level + (inputs.size() > 1 ? 1 : 0);
  merged.purged_at = purged_at;
  return WriteForMerge(manifest, writer.TakeChunks(), [&](Manifest& fresh) {
    const auto first = std::ranges::find(fresh.segments, inputs.front().id, &Segment::id);
    const auto place = fresh.segments.erase(first, first + std::ssize(inputs));
    if (merged.chunks > 0) fresh.segments.insert(place, merged);
    for (const Segment& input : inputs) fresh.garbage.push_back(input.id);
    fresh.merging = 0;
    absl::flat_hash_set<uint32_t> in_use;
    for (const Segment& segment : fresh.segments) {
      for (const auto& [kind, share] : segment.shares) in_use.insert(kind.first);
    }
    absl::erase_if(fresh.names, [&](const auto& entry) { return !in_use.contains(entry.first); });
    absl::flat_hash_set<absl::string_view> named;
    for (const auto& [id, name] : fresh.names) named.insert(name);
    absl::erase_if(fresh.policies, [&](const auto& entry) {
      return !named.contains(entry.first) &&
             entry.second.lacks_until <= hive_.journal().trimmed() &&
             hive_.catalog().List(entry.first).empty();
    });
  });
}

absl::Status Tidier::DeleteGarbage(Manifest& manifest) {
  constexpr size_t kDeletionsInAWrite = 256;
  std::vector<Blob> deletions;
  absl::Status listed = hive_.journal().store().ReadBlobs(
      Segment::Prefix(manifest.garbage.back()), [&](absl::string_view key, absl::string_view) {
        deletions.push_back({std::string(key), ""});
        return deletions.size() < kDeletionsInAWrite ? absl::OkStatus() : absl::CancelledError();
      });
  if (!listed.ok() && !absl::IsCancelled(listed)) return listed;
  if (listed.ok()) manifest.garbage.pop_back();
  return manifest.Write(hive_, std::move(deletions));
}

absl::Status Tidier::Scrub(Manifest& manifest) {
  const Micros newest = DuePurges(manifest);
  const Position kept = hive_.journal().retention().kept();
  absl::Status status = hive_.journal().store().Scrub(kept);
  if (!status.ok()) return status;
  // That took long, so the manifest has probably changed.
  do {
    absl::StatusOr<Manifest> fresh = Manifest::Read(hive_);
    if (!fresh.ok()) return fresh.status();
    absl::erase_if(fresh->purges, [&](const auto& entry) {
      return entry.second.time <= newest && entry.second.position <= kept;
    });
    fresh->scrubbed_at = hive_.clock().Now();
    status = fresh->Write(hive_);
  } while (absl::IsAborted(status));
  return status;
}

}  // namespace statehive
