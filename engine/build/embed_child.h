// Makes room for a child machine in the definition that is being built.
#ifndef STATEHIVE_ENGINE_BUILD_EMBED_CHILD_H_
#define STATEHIVE_ENGINE_BUILD_EMBED_CHILD_H_

#include <memory>
#include <string>

#include "engine/build/builder.h"
#include "engine/lifecycle/child.h"

namespace statehive {

// Adds the child's hidden variable, timer and proxy tasks to `state`, under names that start with
// `key`. Reports an error at `location` if that passes the limit on tasks.
Child EmbedChild(std::shared_ptr<const Machine> machine, MachineBuilder& builder, int state,
                 const std::string& key, const Location& location);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_EMBED_CHILD_H_
