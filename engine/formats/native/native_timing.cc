#include "engine/formats/native/native_timing.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

RetryPolicy ReadRetryPolicy(NativeReader& reader, const DocumentNode& node) {
  constexpr int kMaxAttempts = 1'000'000;
  constexpr int kMaxFactor = 1000;
  RetryPolicy policy{.attempts = 3};
  if (!reader.CheckMap(node, "`retry`", {"attempts", "delay", "factor", "maxDelay", "jitter"}))
    return policy;
  if (const DocumentNode* attempts = node.Find("attempts");
      attempts != nullptr && (!absl::SimpleAtoi(attempts->text, &policy.attempts) ||
                              policy.attempts < 1 || policy.attempts > kMaxAttempts)) {
    reader.Error(
        *attempts,
        absl::StrCat("attempts counts the first, and is a whole number from 1 to ", kMaxAttempts));
  }
  if (const DocumentNode* factor = node.Find("factor");
      factor != nullptr && !(absl::SimpleAtod(factor->text, &policy.factor) && policy.factor >= 1 &&
                             policy.factor <= kMaxFactor)) {
    reader.Error(*factor, absl::StrCat("factor is a number from 1 to ", kMaxFactor));
  }
  if (const DocumentNode* delay = node.Find("delay")) policy.delay = reader.DelayOf(*delay);
  if (const DocumentNode* most = node.Find("maxDelay")) policy.max_delay = reader.DelayOf(*most);
  if (const DocumentNode* jitter = node.Find("jitter")) {
    reader.builder().UseRandom();
    if (double share = 0; absl::SimpleAtod(jitter->text, &share) && share >= 0 && share <= 1) {
      policy.jitter_share = share;
    } else {
      policy.jitter = reader.DelayOf(*jitter);
    }
  }
  return policy;
}

const Program* ReadZone(NativeReader& reader, const DocumentNode& node) {
  MachineBuilder& builder = reader.builder();
  const Program* program = nullptr;
  if (const DocumentNode* expression = node.Find("expr")) {
    reader.CheckMap(node, "a computed zone", {"expr"});
    program = reader.Expression(expression);
  } else if (builder.names().Find(node.text) != nullptr ||
             builder.names().FindConstant(node.text) != nullptr) {
    program = reader.Expression(&node);
  } else {
    const Value name = Value::String(reader.Name(node));
    const absl::Status found =
        WallTimeRules{builder.registry().find_time_zone}.FindZone(name).status();
    if (!found.ok()) reader.Error(node, absl::StrCat(found.message(), ", or {expr: …}"));
    program = &builder.parts().programs.emplace_back(Program::Constant(name));
  }
  return program;
}

}  // namespace

void ReadAttempts(NativeReader& reader, const DocumentNode& map, Task& task) {
  const DocumentNode* retry = reader.FindNewKey(map, "retry");
  const DocumentNode* timeout = reader.FindNewKey(map, "attemptTimeout");
  if (const DocumentNode* given = retry != nullptr ? retry : timeout;
      given != nullptr && !task.remote) {
    return reader.Error(*given,
                        absl::StrCat(Quote(given->key), " is only for a task that a worker does"));
  }
  if (retry != nullptr) reader.builder().AddRetries(task, ReadRetryPolicy(reader, *retry));
  if (timeout != nullptr) reader.builder().AddAttemptTimeout(task, reader.DelayOf(*timeout));
}

void ReadTimeRules(NativeReader& reader, const DocumentNode& root) {
  MachineParts& parts = reader.builder().parts();
  if (const DocumentNode* zone = reader.FindNewKey(root, "timezone"))
    parts.wall_time.zone = ReadZone(reader, *zone);
  if (const DocumentNode* grace = reader.FindNewKey(root, "outageGrace"))
    parts.outage_grace = reader.Duration(*grace);
  if (const DocumentNode* lateness = reader.FindNewKey(root, "maxLateness")) {
    parts.wall_time.max_lateness = reader.Duration(*lateness);
    if (parts.wall_time.max_lateness < kSecond)
      reader.Error(*lateness, "maxLateness is at least 1s");
  }
}

}  // namespace statehive
