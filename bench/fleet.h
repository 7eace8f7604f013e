// A real hive on a memory store, with the few operations that every measurement needs.
// Anything that goes wrong ends the program, since a figure would then mean nothing.
//
// Not thread-safe.
#ifndef STATEHIVE_BENCH_FLEET_H_
#define STATEHIVE_BENCH_FLEET_H_

#include <memory>
#include <string>
#include <vector>

#include "server/hive/supervisor.h"
#include "server/query/queries.h"

namespace statehive::bench {

void Require(const absl::Status& status);

class Fleet {
 public:
  explicit Fleet(HiveOptions options);

  // Gives the definition's name.
  std::string Put(const std::string& path);
  // Makes the instances `prefix`-`first` and up.
  void Create(const std::string& definition, absl::string_view prefix, int first, int count);
  // Sends the command to each of `ids`, `rounds` times over, with a few batches under way at once.
  void Send(const std::vector<std::string>& ids, const Command& command, int rounds);
  void Advance(Micros duration);
  InstanceCount Count(const Filter& filter);
  Hive& hive() { return *hive_; }

 private:
  std::unique_ptr<Supervisor> supervisor_;
  std::shared_ptr<Hive> hive_;
};

}  // namespace statehive::bench

#endif  // STATEHIVE_BENCH_FLEET_H_
