// A TestWorld whose instances are in a hive, on the manual clock. It checks that threads and stores
// do not change the results.
#ifndef STATEHIVE_TESTS_SUPPORT_SERVED_WORLD_H_
#define STATEHIVE_TESTS_SUPPORT_SERVED_WORLD_H_

#include <memory>
#include <utility>

#include "proto/mapping/responses.h"
#include "server/hive/supervisor.h"
#include "server/query/queries.h"
#include "server/query/watch.h"
#include "tests/support/test_world.h"

namespace statehive {

class ServedWorld final : public TestWorld, private Watch::Reader {
 public:
  ServedWorld(std::unique_ptr<Store> store, const WorldOptions& world_options) {
    HiveOptions options;
    static_cast<WorldOptions&>(options) = world_options;
    options.manual_clock = true;
    supervisor_ = Supervisor::Open(std::move(store), options).value();
    hive_ = supervisor_->hive();
    watch_ = Watch::Start(hive_, {}).value();
  }

  void Put(DefinitionSource source) override {
    hive_->definitions().Put("", std::move(source), /*validate_only=*/false).value();
  }

  Report Apply(Command command) override {
    Submission batch;
    batch.commands = {command};
    hive_->Apply(batch);
    const Result& result = batch.results[0];
    response_.set_outcome(static_cast<v1::Outcome>(result.outcome));
    if (result.details != nullptr) response_.set_message(result.details->message);
    const InstancePage page =
        ListInstances(*hive_, {.ids = {std::string(command.id)}}, 1, "").value();
    for (const InstanceSnapshot& instance : page.instances)
      FillInstance(instance.view(), *response_.mutable_instance());
    return TakeReport();
  }

  Report Advance(absl::string_view duration) override {
    hive_->AdvanceClock(ParseDuration(duration).value(), [] { return false; }).value();
    return TakeReport();
  }

  Micros now() const override { return hive_->clock().Now(); }

 private:
  bool OnCurrent(const InstanceView&) override { return true; }
  bool OnChange(const StoredChange& change, bool) override {
    FillChange(change, *response_.add_changes());
    return true;
  }
  Report TakeReport() {
    while (!watch_->Read(*this).value()) {
    }
    return Report(std::exchange(response_, {}));
  }

  std::unique_ptr<Supervisor> supervisor_;
  std::shared_ptr<Hive> hive_;
  std::unique_ptr<Watch> watch_;
  v1::SendEventResponse response_;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SUPPORT_SERVED_WORLD_H_
