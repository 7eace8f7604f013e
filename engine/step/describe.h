// Helpers for Machine::Describe: the parts of an Outline that every engine builds in the same way.
#ifndef STATEHIVE_ENGINE_STEP_DESCRIBE_H_
#define STATEHIVE_ENGINE_STEP_DESCRIBE_H_

#include <string>

#include "engine/step/machine.h"
#include "engine/step/outline.h"

namespace statehive {

// An outline with the layout's states, each as atomic or compound, and the tag rules and systems.
Outline StartOutline(const MachineParts& parts, Outline::Kind kind);

Outline::Texts TextsOf(const Conditions& conditions);
Outline::Texts TextsOf(const Actions& actions);
std::string TextOf(const Delay& delay);
Outline::Task DescribeTask(const Task& task, const Layout& layout);
// Describes a transition. The caller fills in its trigger, targets and key.
Outline::Transition DescribeGuarded(int source, const Conditions& conditions,
                                    const Actions& actions, const Location& location);
void AddHandlers(const Reactions& reactions, Outline& outline);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_DESCRIBE_H_
