#include "tests/support/test_world.h"

#include <stdexcept>
#include <utility>

#include "engine/value/json.h"

namespace statehive {

TestWorld::TestWorld(const WorldOptions& options) : playground_(options) {}

void TestWorld::Put(DefinitionSource source) {
  playground_.world().Load("", std::move(source)).value();
}

Report TestWorld::Apply(Command command) {
  const absl::string_view id = command.id;
  return Report(playground_.Report(playground_.Apply(std::move(command)), id));
}

Report TestWorld::Create(absl::string_view definition, absl::string_view id,
                         absl::string_view json) {
  return Apply({Command::Kind::kCreate, id, definition, ParseJson(json).value()});
}

Report TestWorld::Send(absl::string_view id, absl::string_view event, absl::string_view json) {
  return Apply({Command::Kind::kEvent, id, event, ParseJson(json).value()});
}

Report TestWorld::Set(absl::string_view id, absl::string_view json) {
  return Apply({Command::Kind::kSet, id, "", ParseJson(json).value()});
}

Report TestWorld::Operate(absl::string_view id, Control control, absl::string_view reason) {
  return Apply({Command::Kind::kControl, id, reason, Value(), static_cast<int>(control)});
}

Report TestWorld::Claim(absl::string_view id, int64_t task, absl::string_view worker,
                        Micros lease) {
  return Apply({Command::Kind::kClaim, id, worker, Value(), task,
                std::make_shared<Command::Extras>(Command::Extras{.lease = lease})});
}

Report TestWorld::Succeed(absl::string_view id, int64_t task, absl::string_view json) {
  return Apply({Command::Kind::kSucceed, id, "", ParseJson(json).value(), task});
}

Report TestWorld::Migrate(absl::string_view id, StateMap state_map, absl::string_view json) {
  return Apply(
      {Command::Kind::kMigrate, id, "", ParseJson(json).value(), 0,
       std::make_shared<Command::Extras>(Command::Extras{.state_map = std::move(state_map)})});
}

Report TestWorld::Advance(absl::string_view duration) {
  const Result result = playground_.Advance(ParseDuration(duration).value());
  if (!result.status().ok()) throw std::runtime_error(result.status().ToString());
  return Report(playground_.Report(result, ""));
}

}  // namespace statehive
