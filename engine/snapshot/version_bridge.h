// Carries the rows of a definition in a snapshot to a version that a catalog has. The two may
// differ in their files, in the release that compiled them, and in which tasks are C++ nodes.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_SNAPSHOT_VERSION_BRIDGE_H_
#define STATEHIVE_ENGINE_SNAPSHOT_VERSION_BRIDGE_H_

#include <memory>
#include <vector>

#include "engine/migration/correspondence.h"
#include "engine/records/catalog.h"

namespace statehive {

class VersionBridge {
 public:
  // The target is the newest version with the same files as `stored`, or else the newest of all.
  VersionBridge(const Definition& stored, const Catalog& catalog, const NodeRegistry& nodes);

  const DefinitionPtr& target() const { return target_; }  // Null if Carry always fails.
  // Makes `row` a row of the target, which lasts until the next call.
  absl::Status Carry(absl::string_view id, RowView& row, Micros time);

 private:
  struct Span {
    std::shared_ptr<const Machine> to;
    Correspondence matches;
    OwnedRow row;
  };

  // Adds nothing if `to` has that layout already.
  void AddSpanByName(const Layout& from, std::shared_ptr<const Machine> to, bool has_same_files);

  absl::Status problem_;
  DefinitionPtr target_;
  std::vector<Span> spans_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SNAPSHOT_VERSION_BRIDGE_H_
