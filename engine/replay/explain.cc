#include "engine/replay/explain.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/replay/reenact.h"
#include "engine/row/rare_fields.h"

namespace statehive {
namespace {

constexpr size_t kMaxLines = 1000;
constexpr size_t kMaxLineBytes = 500;

bool ArrivedAt(const StoredChange& change, const StepContext& step) {
  const RowView stored = change.after().row;
  const RowView row = step.row();
  const Layout& layout = row.layout();
  bool is_same = row.status() == stored.status() &&
                 std::equal(row.words() + 1, row.words() + layout.values_word, stored.words() + 1);
  for (int slot = 1; slot < layout.transient_slot; ++slot)
    is_same = is_same && row.variable(slot) == stored.variable(slot);
  const auto is_alike = [](const Effect& a, const Effect& b) {
    return a.kind == b.kind && a.symbol == b.symbol;
  };
  return is_same && DifferOnlyInSequences(row, stored) &&
         std::ranges::equal(step.effects(), change.effects, is_alike) &&
         step.effect_values() == change.effect_values;
}

std::string WhyNotToRun(const StoredChange& change, const StoredChange* previous) {
  const Machine* machine = change.definition->machine.get();
  if (machine == nullptr || change.old_definition->machine == nullptr)
    return "the version that it ran on has been deleted, or compiled anew";
  if (change.cause.is_import()) return "it was imported from a snapshot";
  if (HasCppNodes(*machine))
    return "its definition has C++ nodes, which are not run again since they may act on the world";
  if (change.cause.kind == Cause::Kind::kTick && change.cause.input.is_null())
    return "it merges up to a second of ticks, which are not recorded one by one";
  const bool follows = previous != nullptr &&
                       previous->definition->id == change.old_definition->id &&
                       previous->after().row.revision() + 1 == change.after().row.revision();
  return follows || change.cause.kind == Cause::Kind::kCreate
             ? ""
             : "the revision before it is no longer kept";
}

}  // namespace

Explanation Explain(const StoredChange& change, const StoredChange* previous, const Clock& clock) {
  Explanation told{.doubt = WhyNotToRun(change, previous)};
  if (!told.doubt.empty()) return told;
  const Machine& machine = *change.definition->machine;
  const Cause& cause = change.cause;
  OwnedRow owned;
  const MutableRow row = owned.Reset(machine.layout());
  if (cause.kind != Cause::Kind::kCreate && cause.kind != Cause::Kind::kMigrate)
    BeginWith(previous->after().row, machine, row);

  Stepper stepper;
  stepper.set_explainer([&](absl::string_view line) {
    size_t size = std::min(line.size(), kMaxLineBytes);
    while (size < line.size() && (line[size] & 0xc0) == 0x80) --size;  // Whole characters.
    if (told.lines.size() <= kMaxLines)
      told.lines.push_back(told.lines.size() == kMaxLines
                               ? "…"
                               : absl::StrCat(line.substr(0, size), size < line.size() ? "…" : ""));
  });
  stepper.set_wall_offset(clock.ToWall(change.time) - change.time);
  stepper.trace() = change.trace;
  stepper.Begin(machine, row.words(), change.id, change.time);
  Reenact(change, previous, clock, stepper);
  if (!stepper.Conclude()) stepper.ConcludeAsFault();

  told.is_exact = ArrivedAt(change, stepper.context());
  const bool has_transients = machine.layout().transient_slot < machine.layout().variables.size();
  if (!told.is_exact) {
    told.doubt = absl::StrCat(
        "run again, the step ends otherwise, so the reasons are not to be trusted: ",
        has_transients
            ? "its transient variables are not recorded, and were taken at their defaults"
            : "it may have met a limit of the server, or have been recorded by release 0.1.0");
  }
  return told;
}

}  // namespace statehive
