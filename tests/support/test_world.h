// Many instances and versions in one World, for what one Scenario cannot show: sends, claims and
// migration.
//
//   TestWorld world;
//   world.Put(Example("elevator-door.yaml"));
//   world.Create("elevator-door", "door-1");
//   EXPECT_EQ(world.Send("door-1", "open").states(), "opening");
//
// A definition that does not load, or text that is not JSON or a duration, throws.
#ifndef STATEHIVE_TESTS_SUPPORT_TEST_WORLD_H_
#define STATEHIVE_TESTS_SUPPORT_TEST_WORLD_H_

#include <cstdint>
#include <memory>

#include "client/cli/local/playground.h"
#include "tests/support/report.h"
#include "tests/support/sources.h"

namespace statehive {

class TestWorld {
 public:
  explicit TestWorld(const WorldOptions& options = {});
  virtual ~TestWorld() = default;

  virtual void Put(DefinitionSource source);

  // A report has the changes of all instances since the last report.
  virtual Report Apply(Command command);
  Report Create(absl::string_view definition, absl::string_view id, absl::string_view json = "{}");
  Report Get(absl::string_view id) { return Apply({.id = id}); }
  Report Send(absl::string_view id, absl::string_view event, absl::string_view json = "{}");
  Report Set(absl::string_view id, absl::string_view json);
  Report Operate(absl::string_view id, Control control, absl::string_view reason = "");
  Report Claim(absl::string_view id, int64_t task, absl::string_view worker, Micros lease);
  Report Succeed(absl::string_view id, int64_t task, absl::string_view json = "{}");
  // To the newest version.
  Report Migrate(absl::string_view id, StateMap state_map = {}, absl::string_view json = "{}");
  cli::Playground& playground() { return playground_; }
  virtual Micros now() const { return playground_.now(); }
  // The report has no instance.
  virtual Report Advance(absl::string_view duration);

 private:
  cli::Playground playground_;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SUPPORT_TEST_WORLD_H_
