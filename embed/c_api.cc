// The functions of statehive.h. They check pointers, keep exceptions in, and feed the recorder.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "embed/host_world.h"
#include "embed/include/statehive.h"
#include "embed/recording.h"
#include "engine/base/text.h"

struct statehive_world {
  statehive_world(const statehive_options& options, std::unique_ptr<statehive::embed::Player> tape)
      : nodes(options.nodes, options.nodes + options.node_count),
        player(std::move(tape)),
        host(options.tick_rate, nodes, [this](size_t node, statehive_call& call) {
          call.data = nodes[node].data;
          const int32_t result = nodes[node].callback(&call);
          if (recorder.has_value()) recorder->Answer(result, call);
          return result;
        }) {
    if (options.record != 0) recorder.emplace(options.tick_rate, nodes);
  }

  const std::vector<statehive_node> nodes;  // Their texts are read only while the world is opened.
  const std::unique_ptr<statehive::embed::Player> player;
  std::optional<statehive::embed::Recorder> recorder;
  statehive::embed::HostWorld host;
  bool is_stepping = false;
  bool is_broken = false;
  std::string description;
  std::string snapshot;
};

namespace statehive::embed {
namespace {

using absl::NullSafeStringView;
using OutputList = absl::Span<const statehive_output>;

std::string& Message() {
  thread_local std::string message;
  return message;
}

absl::Status NullArgument() {
  return absl::InvalidArgumentError("a pointer that it needs is NULL");
}
bool Lacks(const void* array, size_t count) { return array == nullptr && count > 0; }

// An exception may have left a step half done, so it is the end of the world.
statehive_code Catch(statehive_world* world, auto call) noexcept {
  try {
    const absl::Status status = call();
    if (!status.ok()) Message().assign(status.message().data(), status.message().size());
    return status.raw_code();
  } catch (...) {
    if (world != nullptr) world->is_broken = true;
    Message() = "out of memory";  // Short enough to need no allocation.
    return STATEHIVE_INTERNAL;
  }
}

// For a call that a callback may make.
statehive_code Reading(statehive_world* world, auto call) {
  return Catch(world, [&]() -> absl::Status {
    if (world == nullptr) return NullArgument();
    if (world->is_broken) return absl::InternalError("this world has run out of memory; close it");
    return call();
  });
}

// For a call that must not come during a step.
statehive_code Alone(statehive_world* world, auto call) {
  return Reading(world, [&]() -> absl::Status {
    if (world->is_stepping) {
      return absl::FailedPreconditionError(
          "a callback may only read the world; make this call after the frame");
    }
    world->is_stepping = true;
    absl::Status status = call();
    world->is_stepping = false;
    return status;
  });
}

statehive_code Changing(statehive_world* world, auto call) {
  return Alone(world, [&]() -> absl::Status {
    if (world->player == nullptr) return call();
    return absl::FailedPreconditionError("only statehive_replay changes a recording's world");
  });
}

absl::Status Open(statehive_options options, std::unique_ptr<Player> player,
                  statehive_world** world) {
  constexpr int kMaxTickRate = 1000;
  if (options.tick_rate == 0) options.tick_rate = WorldOptions().tick_rate;
  if (options.tick_rate < 1 || options.tick_rate > kMaxTickRate)
    return absl::InvalidArgumentError(absl::StrCat("tick_rate is from 1 to ", kMaxTickRate));
  if (Lacks(options.nodes, options.node_count)) return NullArgument();
  absl::Status status = CheckHostNodes({options.nodes, options.node_count});
  if (status.ok()) *world = new statehive_world(options, std::move(player));
  return status;
}

absl::Status Apply(statehive_world& world, const Order& order, Subject* created = nullptr) {
  if (world.recorder.has_value()) world.recorder->Apply(order);
  return world.host.Apply(order, created);
}

statehive_code ApplyOne(statehive_world* world, const Order& order) {
  return Changing(world, [&] { return Apply(*world, order); });
}

statehive_code ChangeTag(statehive_world* world, const TagChange& change) {
  return Changing(world, [&] {
    if (Lacks(change.instances.data(), change.instances.size())) return NullArgument();
    if (world->recorder.has_value()) world->recorder->ChangeTag(change);
    return world->host.ChangeTag(change);
  });
}

// Gives the host's filter, or one that selects all; nothing if it lacks an array.
std::optional<statehive_filter> FilterOrAll(const statehive_filter* filter) {
  if (filter == nullptr) return statehive_filter{};
  const bool lacks_array = Lacks(filter->with_tags, filter->with_count) ||
                           Lacks(filter->without_tags, filter->without_count);
  return lacks_array ? std::nullopt : std::optional(*filter);
}

// Leaves the host an empty list if the call is refused.
statehive_code WithOutputs(const statehive_output** outputs, size_t* count, auto call) {
  if (outputs == nullptr || count == nullptr) return Catch(nullptr, NullArgument);
  OutputList list;
  const statehive_code code = call(list);
  *outputs = list.data();
  *count = list.size();
  return code;
}

absl::string_view BytesAt(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

}  // namespace

// A function with C linkage is the same function in every namespace.
extern "C" {

const char* statehive_message() { return Message().c_str(); }

statehive_code statehive_open(const statehive_options* options, statehive_world** world) {
  return Catch(nullptr, [&] {
    if (world == nullptr) return NullArgument();
    *world = nullptr;
    return Open(options != nullptr ? *options : statehive_options{}, nullptr, world);
  });
}

void statehive_close(statehive_world* world) { delete world; }

int64_t statehive_now(const statehive_world* world) {
  return world != nullptr ? world->host.now() : 0;
}

statehive_code statehive_intern(statehive_world* world, const char* text, statehive_name* name) {
  const auto intern = [&] {
    *name = world->host.names().Intern(text);
    return absl::OkStatus();
  };
  if (world == nullptr || text == nullptr || name == nullptr) return Catch(nullptr, NullArgument);
  if (world->host.names().Knows(text)) return Reading(world, intern);
  return Changing(world, [&] {
    if (!IsValidUtf8(text)) return absl::InvalidArgumentError("a name must be UTF-8 text");
    if (world->recorder.has_value()) world->recorder->Intern(text);
    return intern();
  });
}

const char* statehive_text(const statehive_world* world, statehive_name name) {
  if (world == nullptr || !world->host.names().Knows(name)) return nullptr;
  return world->host.names().text(name).c_str();
}

statehive_code statehive_load(statehive_world* world, const statehive_file* files, size_t count,
                              statehive_name* definition) {
  return Changing(world, [&] {
    if (Lacks(files, count) || definition == nullptr) return NullArgument();
    DefinitionSource source;
    for (const statehive_file& file : absl::MakeSpan(files, count)) {
      if (file.path == nullptr || Lacks(file.bytes, file.size)) return NullArgument();
      (file.is_with != 0 ? source.with_files : source.files)
          .push_back({file.path, std::string(BytesAt(file.bytes, file.size))});
    }
    if (world->recorder.has_value()) world->recorder->Load(source);
    const absl::StatusOr<PutResult> put = world->host.Load(std::move(source));
    if (!put.ok()) return put.status();
    *definition = world->host.names().Of(*put->definition).definition;
    Message().clear();
    for (const Diagnostic& warning : put->warnings)
      absl::StrAppend(&Message(), Message().empty() ? "" : "\n", warning.ToString());
    return absl::OkStatus();
  });
}

statehive_code statehive_migrate(statehive_world* world, statehive_name definition,
                                 const char* state_map_json, const char* variables_json) {
  return ApplyOne(world, {.kind = Command::Kind::kMigrate,
                          .name = definition,
                          .text = NullSafeStringView(state_map_json),
                          .json = NullSafeStringView(variables_json)});
}

statehive_code statehive_create(statehive_world* world, statehive_name definition, const char* id,
                                const char* variables_json, const int64_t* seed, void* user,
                                statehive_instance* instance) {
  Subject created{.user = user};
  const Order order{.kind = Command::Kind::kCreate,
                    .name = definition,
                    .number = seed != nullptr ? std::optional(*seed) : std::nullopt,
                    .text = NullSafeStringView(id),
                    .json = NullSafeStringView(variables_json)};
  const statehive_code code = Changing(world, [&] { return Apply(*world, order, &created); });
  if (instance != nullptr) *instance = created.instance;
  return code;
}

statehive_code statehive_find(statehive_world* world, const char* id,
                              statehive_instance* instance) {
  return Reading(world, [&] {
    if (id == nullptr || instance == nullptr) return NullArgument();
    const absl::StatusOr<statehive_instance> found = world->host.Find(id);
    *instance = found.value_or(0);
    return found.status();
  });
}

statehive_code statehive_set_user(statehive_world* world, statehive_instance instance, void* user) {
  return Reading(world, [&] { return world->host.SetUser(instance, user); });
}

statehive_code statehive_send(statehive_world* world, statehive_instance instance,
                              statehive_name event, const char* data_json) {
  return ApplyOne(world, {.kind = Command::Kind::kEvent,
                          .instance = instance,
                          .name = event,
                          .json = NullSafeStringView(data_json)});
}

statehive_code statehive_set(statehive_world* world, statehive_instance instance,
                             const char* variables_json) {
  return ApplyOne(world, {.kind = Command::Kind::kSet,
                          .instance = instance,
                          .json = NullSafeStringView(variables_json)});
}

statehive_code statehive_complete(statehive_world* world, statehive_instance instance, int64_t task,
                                  int32_t result, const char* output_json) {
  return Changing(world, [&] {
    if (result != STATEHIVE_SUCCEEDED && result != STATEHIVE_FAILED)
      return absl::InvalidArgumentError("a task ends as STATEHIVE_SUCCEEDED or STATEHIVE_FAILED");
    return Apply(*world, {.kind = result == STATEHIVE_FAILED ? Command::Kind::kFail
                                                             : Command::Kind::kSucceed,
                          .instance = instance,
                          .number = task,
                          .json = NullSafeStringView(output_json)});
  });
}

statehive_code statehive_control(statehive_world* world, int32_t operation,
                                 const statehive_instance* instances, size_t count) {
  return Changing(world, [&] {
    if (Lacks(instances, count)) return NullArgument();
    absl::Status status;
    for (const statehive_instance instance : Instances(instances, count)) {
      status.Update(Apply(
          *world, {.kind = Command::Kind::kControl, .instance = instance, .number = operation}));
    }
    return status;
  });
}

statehive_code statehive_frame(statehive_world* world, const statehive_input* inputs,
                               size_t input_count, int64_t microseconds,
                               const statehive_output** outputs, size_t* output_count) {
  return WithOutputs(outputs, output_count, [&](OutputList& list) {
    return Changing(world, [&] {
      if (Lacks(inputs, input_count)) return NullArgument();
      const Inputs given(inputs, input_count);
      for (const statehive_input& input : given) {
        if (Lacks(input.instances, input.count) || Lacks(input.values, input.count))
          return NullArgument();
        if (SizeOfInputType(input.type) == 0)
          return absl::InvalidArgumentError(absl::StrCat("no input has the type ", input.type));
      }
      if (world->recorder.has_value()) world->recorder->Frame(given, microseconds);
      absl::Status status = world->host.Frame(given, microseconds, list);
      if (world->recorder.has_value()) world->recorder->EndFrame(list);
      return status;
    });
  });
}

statehive_code statehive_add_tag(statehive_world* world, statehive_name tag, int64_t microseconds,
                                 const statehive_instance* instances, size_t count) {
  return ChangeTag(world, {tag, /*add=*/true, microseconds, {instances, count}});
}

statehive_code statehive_remove_tag(statehive_world* world, statehive_name tag,
                                    const statehive_instance* instances, size_t count) {
  return ChangeTag(world, {tag, /*add=*/false, 0, {instances, count}});
}

statehive_code statehive_select(statehive_world* world, const statehive_filter* filter,
                                statehive_instance* instances, size_t capacity, size_t* count) {
  return Reading(world, [&] {
    const std::optional<statehive_filter> given = FilterOrAll(filter);
    if (!given.has_value() || Lacks(instances, capacity) || count == nullptr) return NullArgument();
    const absl::StatusOr<Instances> found = world->host.Select(*given);
    *count = found.ok() ? found->size() : 0;
    if (found.ok()) std::copy_n(found->data(), std::min(capacity, *count), instances);
    return found.status();
  });
}

statehive_code statehive_get(statehive_world* world, statehive_name variable,
                             const statehive_instance* instances, size_t count, double* values) {
  return Reading(world, [&] {
    if (Lacks(instances, count) || Lacks(values, count)) return NullArgument();
    return world->host.Get(variable, {instances, count}, values);
  });
}

statehive_code statehive_describe(statehive_world* world, statehive_instance instance,
                                  const char** json) {
  return Reading(world, [&] {
    if (json == nullptr) return NullArgument();
    absl::StatusOr<std::string> text = world->host.Describe(instance);
    if (text.ok()) world->description.swap(*text);
    *json = text.ok() ? world->description.c_str() : nullptr;
    return text.status();
  });
}

statehive_code statehive_explain(statehive_world* world, statehive_instance instance) {
  return Alone(world, [&] { return world->host.Explain(instance); });
}

statehive_code statehive_export(statehive_world* world, const statehive_filter* filter,
                                const void** bytes, size_t* size) {
  return Alone(world, [&] {
    const std::optional<statehive_filter> given = FilterOrAll(filter);
    if (!given.has_value() || bytes == nullptr || size == nullptr) return NullArgument();
    absl::StatusOr<std::string> made = world->host.Export(*given);
    world->snapshot.clear();
    if (made.ok()) world->snapshot.swap(*made);
    *bytes = world->snapshot.data();
    *size = world->snapshot.size();
    return made.status();
  });
}

statehive_code statehive_import(statehive_world* world, const void* bytes, size_t size) {
  return Changing(world, [&] {
    if (Lacks(bytes, size)) return NullArgument();
    if (world->recorder.has_value()) world->recorder->Import(BytesAt(bytes, size));
    return world->host.Import(BytesAt(bytes, size));
  });
}

statehive_code statehive_take_recording(statehive_world* world, const void** bytes, size_t* size) {
  return Alone(world, [&] {
    if (bytes == nullptr || size == nullptr) return NullArgument();
    if (!world->recorder.has_value())
      return absl::FailedPreconditionError("set `record` in the options of statehive_open");
    const absl::string_view taken = world->recorder->Take();
    *bytes = taken.data();
    *size = taken.size();
    return absl::OkStatus();
  });
}

statehive_code statehive_open_recording(const void* bytes, size_t size, statehive_world** world) {
  return Catch(nullptr, [&] {
    if (Lacks(bytes, size) || world == nullptr) return NullArgument();
    *world = nullptr;
    auto player = std::make_unique<Player>(BytesAt(bytes, size));
    const absl::StatusOr<statehive_options> options = player->ReadOptions();
    return options.ok() ? Open(*options, std::move(player), world) : options.status();
  });
}

statehive_code statehive_replay(statehive_world* world, const statehive_output** outputs,
                                size_t* output_count) {
  return WithOutputs(outputs, output_count, [&](OutputList& list) {
    return Alone(world, [&] {
      if (world->player != nullptr) return world->player->Play(world->host, list);
      return absl::FailedPreconditionError("open the world with statehive_open_recording");
    });
  });
}

}  // extern "C"

}  // namespace statehive::embed
