// One version of a definition, and how it is stored.
#ifndef STATEHIVE_ENGINE_RECORDS_DEFINITION_H_
#define STATEHIVE_ENGINE_RECORDS_DEFINITION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/formats/loader.h"
#include "engine/step/machine.h"

namespace statehive {

// Immutable. A retired one has only its layout, with which its history can still be read: it was
// deleted, or a newer compiler gave the same version another layout. Once that history is gone it
// is forgotten, and has not even a layout.
struct Definition {
  const Layout& layout() const { return machine != nullptr ? machine->layout() : stored_layout; }
  bool forgotten() const { return layout().states.empty(); }

  uint32_t id = 0;  // What records know it by.
  std::string name;
  int version = 0;
  DefinitionSource source;
  std::shared_ptr<const Machine> machine;  // Null when retired.
  Layout stored_layout;
};
using DefinitionPtr = std::shared_ptr<const Definition>;

std::string EncodeLayout(const Layout& layout);
std::string EncodeDefinition(const Definition& definition);
// The result has no machine yet.
std::optional<Definition> DecodeDefinition(absl::string_view bytes);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_DEFINITION_H_
