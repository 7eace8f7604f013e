#include "server/history/manifest.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

Micros ReadTime(ByteReader& in) { return static_cast<Micros>(in.Varint()); }

void WriteSegment(ByteWriter& out, const Segment& segment) {
  for (const uint64_t number : {segment.id, static_cast<uint64_t>(segment.level), segment.chunks,
                                static_cast<uint64_t>(segment.purged_at), segment.shares.size()})
    out.Varint(number);
  for (const auto& [kind, share] : segment.shares) {
    out.Varint(kind.first);
    out.Byte(kind.second ? 1 : 0);
    out.Varint(share.bytes);
    out.Varint(share.oldest);
    out.Varint(share.newest);
  }
}

Segment ReadSegment(ByteReader& in) {
  Segment segment{in.Varint(), in.Below(64), in.Varint(), ReadTime(in)};
  for (int left = in.Count(); left > 0; --left) {
    const Segment::Kind kind{in.Below(INT32_MAX), in.Byte() != 0};
    segment.shares[kind] = {in.Varint(), ReadTime(in), ReadTime(in)};
  }
  return segment;
}

}  // namespace

double Segment::Share::BytesAfter(Micros time) const {
  if (time < oldest) return static_cast<double>(bytes);
  if (time >= newest) return 0;
  return static_cast<double>(bytes) * static_cast<double>(newest - time) /
         static_cast<double>(newest - oldest);
}

std::string Segment::Prefix(uint64_t id) { return absl::StrFormat("history/%016x/", id); }

uint64_t Segment::bytes() const {
  uint64_t total = 0;
  for (const auto& [kind, share] : shares) total += share.bytes;
  return total;
}

absl::StatusOr<Manifest> Manifest::Read(Hive& hive) {
  const absl::StatusOr<std::optional<std::string>> bytes = ReadBlob(hive.journal().store(), kKey);
  if (!bytes.ok()) return bytes.status();
  Manifest manifest{.stored = bytes->value_or("")};
  manifest.cursors.assign(hive.header().shard_count, hive.journal().trimmed());
  if (manifest.stored.empty()) return manifest;
  ByteReader in(manifest.stored);
  const Position first = in.Word();
  for (Position& cursor : manifest.cursors) cursor = first + in.Varint();
  for (int left = in.Count(); left > 0; --left) manifest.segments.push_back(ReadSegment(in));
  for (int left = in.Count(); left > 0; --left) {
    std::string& name = manifest.names[in.Below(INT32_MAX)];
    name = std::string(in.Text());
  }
  for (int left = in.Count(); left > 0; --left) {
    Policy& policy = manifest.policies[in.Text()];
    policy = {ReadTime(in), ReadTime(in), ReadTime(in), in.Varint()};
  }
  for (int left = in.Count(); left > 0; --left) {
    Purge& purge = manifest.purges[in.Word()];
    purge = {static_cast<int64_t>(in.Varint()), in.Varint(), ReadTime(in)};
  }
  for (int left = in.Count(); left > 0; --left) manifest.garbage.push_back(in.Varint());
  manifest.merging = in.Varint();
  manifest.copied_until = ReadTime(in);
  manifest.scrubbed_at = ReadTime(in);
  if (!in.ok())
    return absl::DataLossError("the archive's manifest is damaged; restore it from a backup");
  return manifest;
}

absl::Status Manifest::Write(Hive& hive, std::vector<Blob> blobs) {
  ByteWriter out;
  const Position first = std::ranges::min(cursors);
  out.Word(first);
  for (const Position cursor : cursors) out.Varint(cursor - first);
  out.Varint(segments.size());
  for (const Segment& segment : segments) WriteSegment(out, segment);
  out.Varint(names.size());
  for (const auto& [id, name] : names) {
    out.Varint(id);
    out.Text(name);
  }
  out.Varint(policies.size());
  for (const auto& [name, policy] : policies) {
    out.Text(name);
    for (const Micros time : {policy.transitions, policy.others, policy.evicted_until})
      out.Varint(time);
    out.Varint(policy.lacks_until);
  }
  out.Varint(purges.size());
  for (const auto& [hash, purge] : purges) {
    out.Word(hash);
    out.Varint(purge.revision);
    out.Varint(purge.position);
    out.Varint(purge.time);
  }
  out.Varint(garbage.size());
  for (const uint64_t id : garbage) out.Varint(id);
  out.Varint(merging);
  out.Varint(copied_until);
  out.Varint(scrubbed_at);
  if (blobs.empty() && out.view() == stored) return absl::OkStatus();
  blobs.push_back({std::string(kKey), out.ToString()});
  absl::Status swapped = hive.journal().Swap({std::string(kKey), stored}, blobs);
  if (swapped.ok()) stored = out.ToString();
  return swapped;
}

const Manifest::Policy& Manifest::PolicyOf(uint32_t definition) const {
  static const Policy kDefault;
  const auto name = names.find(definition);
  const auto policy = name == names.end() ? policies.end() : policies.find(name->second);
  return policy == policies.end() ? kDefault : policy->second;
}

Micros Manifest::Cutoff(Segment::Kind kind, const Hive& hive) const {
  const Policy& policy = PolicyOf(kind.first);
  const Micros own_age = kind.second ? policy.transitions : policy.others;
  if (own_age > 0) return hive.clock().Now() - own_age - 1;
  const Micros age = hive.options().retention.age;
  return std::max(policy.evicted_until, age == kNever ? -1 : hive.clock().Now() - age - 1);
}

bool Manifest::IsPurged(uint64_t hash, int64_t revision) const {
  const auto purge = purges.find(hash);
  return purge != purges.end() && revision <= purge->second.revision;
}

}  // namespace statehive
