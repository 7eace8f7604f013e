#include "engine/snapshot/snapshot.h"

#include <xxhash.h>

#include <new>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/arrival.h"
#include "engine/row/limits.h"
#include "engine/snapshot/version_bridge.h"

namespace statehive {
namespace {

constexpr absl::string_view kSnapshotMagic = "statehive snapshot\n";
constexpr uint64_t kSnapshotFormat = 1;

// These numbers are stored, so never change them.
enum SnapshotEntry : uint8_t { kDefinitionEntry = 1, kInstanceEntry = 2 };

void WriteSnapshotHead(ByteWriter& out, Micros time) {
  out.Raw(kSnapshotMagic);
  out.Varint(kSnapshotFormat);
  out.Varint(time);
}

absl::Status DamagedSnapshot() {
  return absl::DataLossError("the snapshot is damaged or cut short");
}

struct SnapshotBody {
  Micros time = 0;
  ByteReader entries;
};

absl::StatusOr<SnapshotBody> OpenSnapshot(absl::string_view bytes) {
  if (!absl::StartsWith(bytes, kSnapshotMagic))
    return absl::InvalidArgumentError("that is not a snapshot made by statehive");
  const size_t size = bytes.size() - sizeof(uint64_t);
  if (size < kSnapshotMagic.size() ||
      XXH3_64bits(bytes.data(), size) != ByteReader(bytes.substr(size)).Word()) {
    return DamagedSnapshot();
  }
  ByteReader in(bytes.substr(kSnapshotMagic.size(), size - kSnapshotMagic.size()));
  if (const uint64_t format = in.Varint(); format > kSnapshotFormat) {
    return absl::FailedPreconditionError(
        absl::StrCat("the snapshot has format ", format,
                     ", from a later release of statehive; upgrade this one"));
  }
  const uint64_t time = in.Varint();
  if (!in.ok() || time > kLatestTime) return DamagedSnapshot();
  return SnapshotBody{static_cast<Micros>(time), in};
}

}  // namespace

struct SnapshotWriter::Checksum {
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state{XXH3_createState(),
                                                                 XXH3_freeState};
};

SnapshotWriter::SnapshotWriter(Micros time) : checksum_(std::make_unique<Checksum>()) {
  if (checksum_->state == nullptr) throw std::bad_alloc();
  XXH3_64bits_reset(checksum_->state.get());
  WriteSnapshotHead(out_, time);
}

SnapshotWriter::~SnapshotWriter() = default;

void SnapshotWriter::Add(const InstanceView& instance) {
  const auto [entry, is_new] = definitions_.try_emplace(instance.definition->id);
  Definition& definition = entry->second;
  if (is_new) {
    definition = *instance.definition;
    definition.id = definitions_.size() - 1;
    definition.author_scope = nullptr;
    const size_t begin = out_.BeginSized();
    out_.Byte(kDefinitionEntry);
    out_.Raw(EncodeDefinition(definition));
    out_.EndSized(begin);
  }
  const size_t begin = out_.BeginSized();
  out_.Byte(kInstanceEntry);
  WriteSnapshot(out_, {instance.id, &definition, instance.row});
  out_.EndSized(begin);
}

std::string SnapshotWriter::TakeBytes() {
  XXH3_64bits_update(checksum_->state.get(), out_.view().data(), out_.size());
  return std::exchange(out_, {}).Release();
}

std::string SnapshotWriter::Finish() {
  XXH3_64bits_update(checksum_->state.get(), out_.view().data(), out_.size());
  out_.Word(XXH3_64bits_digest(checksum_->state.get()));
  return std::move(out_).Release();
}

absl::StatusOr<std::vector<std::string>> SplitSnapshot(absl::string_view bytes, size_t part_bytes) {
  absl::StatusOr<SnapshotBody> body = OpenSnapshot(bytes);
  if (!body.ok()) return body.status();
  std::vector<std::string> parts;
  ByteWriter head;  // With the definitions so far.
  WriteSnapshotHead(head, body->time);
  do {
    ByteWriter part = head;
    while (!body->entries.empty() && part.size() - head.size() < part_bytes) {
      const absl::string_view entry = body->entries.Text();
      part.Text(entry);
      if (ByteReader(entry).Byte() == kDefinitionEntry) head.Text(entry);
    }
    part.Word(XXH3_64bits(part.view().data(), part.size()));
    parts.push_back(std::move(part).Release());
  } while (!body->entries.empty());
  if (!body->entries.ok()) return DamagedSnapshot();
  return parts;
}

absl::Status ReadArrivals(absl::string_view bytes, const Catalog& catalog,
                          const NodeRegistry& nodes,
                          absl::FunctionRef<void(const Arrival&)> visit) {
  absl::StatusOr<SnapshotBody> body = OpenSnapshot(bytes);
  if (!body.ok()) return body.status();
  size_t entries = 0;
  for (ByteReader in = body->entries; !in.empty(); in.Text()) ++entries;
  Catalog stored;
  DefinitionCache cache(stored);
  std::vector<std::optional<VersionBridge>> bridges;  // By the ids in `stored`.
  InstanceSnapshot instance;
  while (!body->entries.empty()) {
    ByteReader in(body->entries.Text());
    const uint8_t kind = in.Byte();
    if (kind == kDefinitionEntry) {
      std::optional<Definition> definition = DecodeDefinition(in.rest());
      if (!definition.has_value() || definition->id != bridges.size() ||
          definition->source.files.empty()) {
        return DamagedSnapshot();
      }
      stored.Publish(std::make_shared<Definition>(*std::move(definition)));
      bridges.emplace_back();
      continue;
    }
    ReadSnapshot(in, cache, instance);
    if (kind != kInstanceEntry || !in.ok() || !in.empty() || instance.id.empty() ||
        instance.id.size() > kMaxIdBytes || !IsValidUtf8(instance.id)) {
      return DamagedSnapshot();
    }
    std::optional<VersionBridge>& bridge = bridges[instance.definition->id];
    if (!bridge.has_value()) bridge.emplace(*instance.definition, catalog, nodes);
    Arrival arrival{instance.id, {}, &bridge->target(), instance.row.view(), body->time, entries};
    arrival.problem = bridge->Carry(arrival.id, arrival.row, body->time);
    visit(arrival);
  }
  return absl::OkStatus();
}

Value PackArrival(const Arrival& arrival) {
  ByteWriter out;
  WriteSnapshot(out, {arrival.id, arrival.definition->get(), arrival.row});
  return Value::String(absl::Base64Escape(out.view()));
}

std::optional<InstanceSnapshot> UnpackArrival(const Value& packed, const Catalog& catalog) {
  std::string bytes;
  if (!packed.is_string() || !absl::Base64Unescape(packed.string(), &bytes)) return std::nullopt;
  ByteReader in(bytes);
  DefinitionCache definitions(catalog);
  InstanceSnapshot instance = ReadSnapshot(in, definitions);
  return in.ok() ? std::optional(std::move(instance)) : std::nullopt;
}

}  // namespace statehive
