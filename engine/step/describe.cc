#include "engine/step/describe.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace statehive {
namespace {

// A list of statements is compiled as one text, joined by "\n;".
std::string TextOfProgram(const Program& program) {
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(program.source()), {{"\n;", "; "}});
}

// Gathers the clauses of `Poison: lasts 5s; stacks to 3`.
class Clauses {
 public:
  explicit Clauses(const Layout& layout) : layout_(layout) {}

  void Add(absl::string_view words, absl::string_view text) {
    if (!text.empty()) clauses_.push_back(absl::StrCat(words, " ", text));
  }
  void Add(absl::string_view words, const Program* program) {
    if (program != nullptr) Add(words, TextOfProgram(*program));
  }
  void Add(absl::string_view words, const std::vector<int>& tags) {
    Add(words,
        absl::StrJoin(tags, ", ", [&](std::string* out, int tag) { *out += layout_.tags[tag]; }));
  }
  bool empty() const { return clauses_.empty(); }
  std::string Of(absl::string_view name) const {
    return absl::StrCat(name, ": ", absl::StrJoin(clauses_, "; "));
  }

 private:
  const Layout& layout_;
  std::vector<std::string> clauses_;
};

void DescribeSystems(const Systems& systems, const Layout& layout, Outline& outline) {
  for (int tag = 0; tag < std::ssize(systems.rules); ++tag) {
    const TagRule& rule = systems.rules[tag];
    Clauses clauses(layout);
    if (rule.timer != kNone) clauses.Add("lasts", FormatDuration(rule.duration));
    if (rule.max_stacks > 1) clauses.Add("stacks to", absl::StrCat(rule.max_stacks));
    clauses.Add("blocked by", rule.blocked_by);
    clauses.Add("removes", rule.removes);
    clauses.Add("on add", rule.on_add);
    clauses.Add("on remove", rule.on_remove);
    if (!clauses.empty()) outline.tag_rules.push_back(clauses.Of(layout.tags[tag]));
  }
  for (const System& system : systems.systems) {
    Clauses clauses(layout);
    clauses.Add("with", system.with);
    clauses.Add("without", system.without);
    clauses.Add("with any of", system.with_any);
    clauses.Add("in", layout.paths[system.state]);
    clauses.Add("if", absl::StrJoin(TextsOf(system.conditions), " && "));
    clauses.Add("every", system.timer != kNone ? FormatDuration(system.period) : "tick");
    clauses.Add("do", system.body);
    outline.systems.push_back(clauses.Of(system.name));
  }
}

// The last part of the state's path. An SCXML state's path is only its id, which is returned whole.
std::string OwnName(const Layout& layout, int state) {
  absl::string_view path = layout.paths[state];
  const int parent = layout.states[state].parent;
  if (parent > kRoot) absl::ConsumePrefix(&path, layout.paths[parent] + ".");
  return absl::StrReplaceAll(path, {{"\\.", "."}});
}

}  // namespace

Outline StartOutline(const MachineParts& parts, Outline::Kind kind) {
  const Layout& layout = parts.layout;
  Outline outline{.kind = kind};
  for (int state = kRoot; state < std::ssize(layout.states); ++state) {
    const Layout::State& spec = layout.states[state];
    Outline::State& added = outline.states.emplace_back(
        Outline::State{.type = spec.end > state + 1 ? Outline::State::Type::kCompound
                                                    : Outline::State::Type::kAtomic,
                       .name = OwnName(layout, state),
                       .path = layout.paths[state],
                       .parent = spec.parent,
                       .location = parts.state_locations[state],
                       .key = &spec,
                       .accepting = spec.accepting});
    for (const int tag : spec.tags) added.tags.push_back(layout.tags[tag]);
    if (state != kRoot) outline.states[spec.parent].children.push_back(state);
  }
  if (parts.systems != nullptr) DescribeSystems(*parts.systems, layout, outline);
  return outline;
}

Outline::Texts TextsOf(const Conditions& conditions) {
  Outline::Texts texts;
  for (const Condition& condition : conditions) {
    texts.push_back(
        absl::StrCat(condition.invert ? "not " : "",
                     condition.name.empty() ? TextOfProgram(*condition.program) : condition.name));
  }
  return texts;
}

Outline::Texts TextsOf(const Actions& actions) {
  Outline::Texts texts;
  for (const Action& action : actions) {
    std::string text = action.name.is_string() ? std::string(action.name.string())
                                               : TextOfProgram(*action.program);
    // Leave out the actions that a loader added itself, which have no source text.
    if (!text.empty()) texts.push_back(std::move(text));
  }
  return texts;
}

std::string TextOf(const Delay& delay) {
  if (delay.program == nullptr) return FormatDuration(delay.fixed);
  // A named delay that is a plain duration is compiled as a string.
  const absl::string_view source = delay.program->source();
  const absl::StatusOr<Micros> fixed =
      ParseDuration(absl::StripSuffix(absl::StripPrefix(source, "'"), "'"));
  return fixed.ok() ? FormatDuration(*fixed) : TextOfProgram(*delay.program);
}

Outline::Task DescribeTask(const Task& task, const Layout& layout) {
  Outline::Task described{task.Summary()};
  if (described.text.empty()) described.text = layout.tasks[task.index].public_name;
  if (task.timeout_timer != kNone) {
    absl::StrAppend(&described.text, " (within ", TextOf(task.timeout), ")");
  }
  if (task.retry_timer != kNone)
    absl::StrAppend(&described.text, " (", task.retry.attempts, " attempts)");
  if (task.attempt_timer != kNone) {
    absl::StrAppend(&described.text, " (each attempt within ", TextOf(task.attempt_timeout), ")");
  }
  if (const Describable* embedded = task.Embedded()) described.embedded = {embedded};
  return described;
}

Outline::Transition DescribeGuarded(int source, const Conditions& conditions,
                                    const Actions& actions, const Location& location) {
  const auto varies = [](const Condition& condition) {
    return condition.program == nullptr || condition.program->uses().random;
  };
  return {.source = source,
          .guards = TextsOf(conditions),
          .guards_vary = std::ranges::any_of(conditions, varies),
          .actions = TextsOf(actions),
          .location = location};
}

void AddHandlers(const Reactions& reactions, Outline& outline) {
  for (const Reaction& reaction : reactions) {
    Outline::Transition& added = outline.transitions.emplace_back(
        DescribeGuarded(kRoot, reaction.conditions, reaction.actions, reaction.location));
    added.event = reaction.pattern;
    added.is_handler = true;
    added.key = &reaction;
  }
}

}  // namespace statehive
