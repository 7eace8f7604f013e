// Carries out the messages between parents and their children: it creates a spawned instance, stops
// or deletes a child with its parent, and tells a parent what became of a child.
//
// Not thread-safe: a nursery belongs to one world.
#ifndef STATEHIVE_ENGINE_WORLD_NURSERY_H_
#define STATEHIVE_ENGINE_WORLD_NURSERY_H_

#include <optional>

#include "engine/partition/partition.h"
#include "engine/records/catalog.h"
#include "engine/step/family.h"

namespace statehive {

class Nursery {
 public:
  Nursery(Partition& partition, const Catalog& catalog)
      : partition_(partition), definitions_(catalog) {}

  // For a message from a parent. Gives the account to charge for the work.
  Account& Obey(const Envelope& envelope, const FamilyMessage& order);
  // For a message to a parent, which is not frozen.
  void Report(const Envelope& envelope, const FamilyMessage& news, const RowRef& parent);

 private:
  Account& Spawn(const Envelope& envelope, const FamilyMessage& order, uint64_t hash);
  void LogRefusal(const Envelope& spawn, const absl::Status& why) const;
  Account& RefuseSpawn(const Envelope& envelope, const FamilyMessage& order,
                       const absl::Status& error);

  Partition& partition_;
  OpenDefinitionCache definitions_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_NURSERY_H_
