// One version of a definition, and how it is stored.
//
// Definitions are immutable once published, so threads can share them.
#ifndef STATEHIVE_ENGINE_RECORDS_DEFINITION_H_
#define STATEHIVE_ENGINE_RECORDS_DEFINITION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/formats/loader.h"
#include "engine/records/access_scope.h"
#include "engine/step/machine.h"

namespace statehive {

// A definition is live, retired or forgotten. It is retired when it is deleted, or when a newer
// compiler gives the same version another layout; it then keeps only its layout, so that its
// history can still be read. Once that history is gone it is forgotten, and has no layout either.
struct Definition {
  const Layout& layout() const { return machine != nullptr ? machine->layout() : stored_layout; }
  bool forgotten() const { return layout().states.empty(); }

  uint32_t id = 0;  // Records refer to the definition by this.
  std::string name;
  int version = 0;
  DefinitionSource source;
  std::shared_ptr<const Machine> machine;  // Null when retired.
  Layout stored_layout;
  // By variable: its default if that is large, which records then need not repeat. These are
  // stored, since records must still be readable when the version is retired. Empty if there are
  // none.
  std::vector<Value> large_defaults;
  ScopePtr author_scope;  // Of the token that put it.
};
using DefinitionPtr = std::shared_ptr<const Definition>;

std::vector<Value> LargeDefaultsOf(const Machine& machine);

std::string EncodeLayout(const Layout& layout);
std::string EncodeDefinition(const Definition& definition);
// The result has no machine yet.
std::optional<Definition> DecodeDefinition(absl::string_view bytes);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_DEFINITION_H_
