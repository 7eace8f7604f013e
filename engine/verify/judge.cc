#include "engine/verify/judge.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace statehive::verify {

bool Judge::Holds(const Predicate& predicate, const std::string& own, const Snapshot& snapshot,
                  const Move* move) {
  bool holds = true;
  for (const Term& term : predicate) {
    const int position = snapshot.Find(term.text.id.empty() ? own : term.text.id);
    if (position == kNone || !term.programs[snapshot.instances[position].role].has_value()) {
      holds = false;
      continue;
    }
    if (!term.text.id.empty()) tested_.insert(&term);
    if (!holds) continue;
    const Instance& instance = snapshot.instances[position];
    const RowView row = instance.row.view();
    // An expression changes nothing.
    context_.Begin({row.layout(), const_cast<uint64_t*>(row.words())}, instance.id, kStepTime);
    context_.set_parts(model_.roles[instance.role].machine->parts());
    if (move != nullptr) context_.mutable_event() = {.name = move->name, .data = move->data};
    holds = term.programs[instance.role]->Test(context_) && !context_.failed();
    if (context_.failed() || context_.is_volatile()) {
      findings_.gaps.insert(
          absl::StrCat(term.text.where, ": ",
                       context_.failed() ? context_.error().message() : "this reads the clock"));
    }
  }
  return holds;
}

bool Judge::RulesOut(const std::vector<int>& assumptions, const std::string& id,
                     const Snapshot& snapshot, const Move* move) {
  return std::ranges::any_of(assumptions, [&](int number) {
    const Assumption& assumption = model_.assumptions[number];
    return (assumption.command.id.empty() || assumption.command.id == id) &&
           Holds(assumption.during, id, snapshot, move);
  });
}

void Judge::ForEachMatch(const Rule& rule, const Snapshot& snapshot,
                         absl::FunctionRef<void(const std::string& id)> visit) {
  if (rule.role == kNone && Holds(rule.condition, "", snapshot)) visit("");
  for (const Instance& instance : snapshot.instances) {
    if (instance.role == rule.role && Holds(rule.condition, instance.id, snapshot))
      visit(instance.id);
  }
}

const Rule* Judge::Inspect(const Snapshot& snapshot) {
  for (size_t number = 0; snapshot.setup_left == 0 && number < model_.rules.size(); ++number) {
    const Rule& rule = model_.rules[number];
    if (rule.kind == Rule::Kind::kLeadsTo) continue;
    bool holds = false;
    ForEachMatch(rule, snapshot, [&](const std::string&) { holds = true; });
    if (holds && rule.kind == Rule::Kind::kNever) return &rule;
    if (holds) findings_.reached[number] = 1;
  }
  return nullptr;
}

// While one is open, a later one of the same rule would end with it, and be due later.
void Judge::UpdateObligations(Snapshot& snapshot) {
  std::vector<Obligation>& open = snapshot.obligations;
  for (int number = 0; number < std::ssize(model_.rules); ++number) {
    const Rule& rule = model_.rules[number];
    if (rule.kind != Rule::Kind::kLeadsTo) continue;
    ForEachMatch(rule, snapshot, [&](const std::string& id) {
      const auto order = [](const Obligation& one) { return std::tie(one.rule, one.id); };
      const Obligation wanted{number, id};
      const auto place = std::ranges::lower_bound(open, order(wanted), {}, order);
      if (place == open.end() || order(*place) != order(wanted)) open.insert(place, wanted);
    });
  }
  std::erase_if(open, [&](const Obligation& obligation) {
    return Holds(model_.rules[obligation.rule].goal, obligation.id, snapshot);
  });
}

}  // namespace statehive::verify
