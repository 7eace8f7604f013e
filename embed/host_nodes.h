// Makes C++ nodes of the host's callbacks.
#ifndef STATEHIVE_EMBED_HOST_NODES_H_
#define STATEHIVE_EMBED_HOST_NODES_H_

#include <functional>

#include "absl/status/status.h"
#include "embed/names.h"
#include "embed/outputs.h"
#include "engine/step/nodes.h"

namespace statehive::embed {

// What the nodes of one world have in common. It outlives them.
struct NodeHost {
  Names& names;
  std::function<Subject()> stepped;  // The instance whose step is under way.
  // Calls the node's callback, which is the `node`th of the world's.
  std::function<int32_t(size_t node, statehive_call&)> call;
};

// INVALID_ARGUMENT for a node that lacks something, or has the name of another of its kind.
absl::Status CheckHostNodes(absl::Span<const statehive_node> nodes);
NodeRegistry RegisterHostNodes(absl::Span<const statehive_node> nodes, const NodeHost& host);

// A boolean as 0 or 1, and NaN for anything else that is no number.
double ToHostNumber(const Value& value);

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_HOST_NODES_H_
