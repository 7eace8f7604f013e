// A snapshot is some instances as one run of bytes, which any world or server with their
// definitions can import. docs/storage-format.md gives the bytes.
//
//   SnapshotWriter writer(world.clock().Now());
//   writer.Add(instance);
//   const std::string bytes = writer.Finish();
//   other_world.Import(bytes);
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_SNAPSHOT_SNAPSHOT_H_
#define STATEHIVE_ENGINE_SNAPSHOT_SNAPSHOT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/records/records.h"

namespace statehive {

class SnapshotWriter {
 public:
  explicit SnapshotWriter(Micros time);
  ~SnapshotWriter();

  void Add(const InstanceView& instance);
  // For a snapshot too large to hold: gives the bytes so far. Finish then gives the rest.
  std::string TakeBytes();
  std::string Finish();

 private:
  struct Checksum;

  ByteWriter out_;
  std::unique_ptr<Checksum> checksum_;  // Of the bytes that have been taken.
  // By their ids in the catalog. The copies are numbered from 0.
  absl::node_hash_map<uint32_t, Definition> definitions_;
};

// The functions that read a snapshot check it first. They give DATA_LOSS if it is damaged,
// INVALID_ARGUMENT if it is no snapshot, and FAILED_PRECONDITION if a later release made it.

// Divides a snapshot into several, each of about `part_bytes` besides its definitions.
absl::StatusOr<std::vector<std::string>> SplitSnapshot(absl::string_view bytes, size_t part_bytes);

// An instance of a snapshot, on a version that the catalog has. It lasts for one visit.
struct Arrival {
  absl::string_view id;
  absl::Status problem;  // If it is not OK, the next two are not set.
  const DefinitionPtr* definition = nullptr;
  RowView row;
  Micros export_time = 0;
  size_t entries = 0;  // Of the whole snapshot: at least as many as it has instances.
};

// Visits each instance. It keeps its version if the catalog
// has one with the same files. Otherwise it is migrated to the newest of that name.
absl::Status ReadArrivals(absl::string_view bytes, const Catalog& catalog,
                          const NodeRegistry& nodes, absl::FunctionRef<void(const Arrival&)> visit);

// For a server, where an instance travels to its shard as the data of a command.
Value PackArrival(const Arrival& arrival);
std::optional<InstanceSnapshot> UnpackArrival(const Value& packed, const Catalog& catalog);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SNAPSHOT_SNAPSHOT_H_
