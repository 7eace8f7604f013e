// What a `verify` key says, as it is written. docs/verifying.md describes the keys.
#ifndef STATEHIVE_ENGINE_FORMATS_VERIFY_SPEC_H_
#define STATEHIVE_ENGINE_FORMATS_VERIFY_SPEC_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/base/duration.h"
#include "engine/value/value.h"

namespace statehive {

class NativeReader;
struct DocumentNode;

struct VerifySpec {
  struct Text {
    std::string text;
    std::string where;  // Such as `lift.yaml:4:7`.
    std::string id;     // In a scenario file: the instance that it is about, if it names one.
  };
  using Condition = std::vector<Text>;  // Expressions that all hold.
  struct Response {
    Condition trigger;
    Condition goal;
    Micros within = 0;
  };
  struct Assumption {
    Text command;  // The first words of the commands that never come.
    Condition during;
  };
  struct Outputs {
    Text task;
    Value values;  // An array.
  };

  std::vector<Text> set;
  std::vector<Text> ignore;
  std::vector<Text> tries;
  std::vector<Outputs> outputs;
  std::vector<Assumption> assumptions;
  std::optional<Micros> latency;  // kNever for `any`.
  std::optional<int> in_flight;

  bool no_dead_end = false;
  std::vector<Condition> never;
  std::vector<Condition> reach;
  std::vector<Response> leads_to;
};

// Adds what the `verify` key of `root` says to `spec`. Only a scenario file may name instances.
void ReadVerifySpec(NativeReader& reader, const DocumentNode& root, bool in_scenario,
                    VerifySpec& spec);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_VERIFY_SPEC_H_
