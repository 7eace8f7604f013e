// Gathers what steps do, for the host to read after a frame. It has two buffers, so that the host
// can make calls while it reads.
//
// Not thread-safe.
#ifndef STATEHIVE_EMBED_OUTPUTS_H_
#define STATEHIVE_EMBED_OUTPUTS_H_

#include <string>
#include <vector>

#include "embed/names.h"
#include "engine/instances/shard.h"

namespace statehive::embed {

// The instance that an output or a callback is about.
struct Subject {
  statehive_instance instance = 0;
  void* user = nullptr;
};

class Outputs {
 public:
  explicit Outputs(Names& names) : names_(names) {}

  // `old_names` are those of the layout of `before`.
  void AddStep(Subject subject, const RowRef& ref, RowView before, const Vocabulary& old_names,
               const Stepper& stepper);
  void AddExplanation(Subject subject, absl::string_view line);
  // Those since the last call. They last until the next.
  absl::Span<const statehive_output> Take();

 private:
  struct Buffer {
    std::vector<statehive_output> outputs;
    std::string texts;               // Each ends with a NUL.
    std::vector<size_t> with_texts;  // The outputs that have one, in order.
  };

  void Add(Subject subject, int32_t kind, statehive_name name, int64_t task = 0) {
    filling_.outputs.push_back({subject.instance, task, subject.user, nullptr, name, kind});
  }
  // These two add to the latest output.
  void AddText(absl::string_view text);
  void AddJson(const Value& value);
  void AddEffects(Subject subject, const Vocabulary& names, const StepContext& step);

  Names& names_;
  Buffer filling_;
  Buffer taken_;
};

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_OUTPUTS_H_
