#include "embed/recording.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive::embed {
namespace {

constexpr absl::string_view kRecordingMagic = "statehive recording\n";
constexpr uint64_t kRecordingFormat = 1;

// These numbers are stored, so never change them.
enum Entry : uint8_t { kName = 1, kLoad, kOrder, kTag, kFrame, kImport, kAnswer, kDigest };

void WriteEntry(ByteWriter& out, Entry kind, auto write) {
  const size_t begin = out.BeginSized();
  out.Byte(kind);
  write();
  out.EndSized(begin);
}

void WriteInstances(ByteWriter& out, Instances instances) {
  out.Text({reinterpret_cast<const char*>(instances.data()),
            instances.size() * sizeof(statehive_instance)});
}

std::vector<statehive_instance> ReadInstances(ByteReader& in) {
  std::vector<statehive_instance> instances;
  for (ByteReader words(in.Text()); !words.empty();) instances.push_back(words.Word());
  return instances;
}

// It leaves out explanations, so that a replay can ask for others.
uint64_t DigestOf(absl::Span<const statehive_output> outputs) {
  uint64_t digest = 0;
  for (const statehive_output& output : outputs) {
    if (output.kind == STATEHIVE_EXPLANATION) continue;
    const uint64_t words[] = {output.instance, static_cast<uint64_t>(output.task), output.name,
                              static_cast<uint64_t>(output.kind)};
    const absl::string_view text = absl::NullSafeStringView(output.text);
    digest = XXH3_64bits_withSeed(words, sizeof(words), digest);
    digest = XXH3_64bits_withSeed(text.data(), text.size(), digest);
  }
  return digest;
}

bool IsKindOfOrder(Command::Kind kind) {
  using enum Command::Kind;
  static constexpr Command::Kind kKinds[] = {kCreate, kEvent,   kSet,    kSucceed,
                                             kFail,   kControl, kMigrate};
  return std::ranges::count(kKinds, kind) > 0;
}

}  // namespace

Recorder::Recorder(int tick_rate, absl::Span<const statehive_node> nodes) {
  out_.Raw(kRecordingMagic);
  out_.Varint(kRecordingFormat);
  out_.Varint(tick_rate);
  out_.Varint(nodes.size());
  for (const statehive_node& node : nodes) {
    out_.Text(node.name);
    out_.Text(absl::NullSafeStringView(node.params));
    out_.Byte(node.kind);
  }
}

void Recorder::Intern(absl::string_view text) {
  WriteEntry(out_, kName, [&] { out_.Raw(text); });
}

void Recorder::Load(const DefinitionSource& source) {
  WriteEntry(out_, kLoad, [&] {
    for (const std::vector<SourceFile>* files : {&source.files, &source.with_files}) {
      for (const SourceFile& file : *files) {
        out_.Byte(files == &source.with_files ? 1 : 0);
        out_.Text(file.path);
        out_.Text(file.bytes);
      }
    }
  });
}

void Recorder::Apply(const Order& order) {
  WriteEntry(out_, kOrder, [&] {
    out_.Byte(static_cast<uint8_t>(order.kind));
    out_.Varint(order.instance);
    out_.Varint(order.name);
    out_.Byte(order.number.has_value() ? 1 : 0);
    if (order.number.has_value()) out_.Varint(*order.number);
    out_.Text(order.text);
    out_.Text(order.json);
  });
}

void Recorder::ChangeTag(const TagChange& change) {
  WriteEntry(out_, kTag, [&] {
    out_.Varint(change.tag);
    out_.Byte(change.add ? 1 : 0);
    out_.Varint(change.duration);
    WriteInstances(out_, change.instances);
  });
}

void Recorder::Frame(Inputs inputs, Micros duration) {
  WriteEntry(out_, kFrame, [&] {
    out_.Varint(duration);
    const statehive_input* last = nullptr;
    for (const statehive_input& input : inputs) {
      const bool shares = last != nullptr && ShareInstances(*last, input);
      out_.Byte(shares ? 1 : 0);
      if (!shares) WriteInstances(out_, {input.instances, input.count});
      out_.Varint(input.variable);
      out_.Byte(input.type);
      out_.Raw({static_cast<const char*>(input.values), input.count * SizeOfInputType(input.type)});
      last = &input;
    }
  });
}

void Recorder::Import(absl::string_view snapshot) {
  WriteEntry(out_, kImport, [&] { out_.Raw(snapshot); });
}

void Recorder::Answer(int32_t result, const statehive_call& call) {
  WriteEntry(out_, kAnswer, [&] {
    out_.Varint(static_cast<uint32_t>(result));
    out_.Data(Value::Number(call.memory));
    if (!std::isnan(call.output)) out_.Data(Value::Number(call.output));
  });
}

void Recorder::EndFrame(absl::Span<const statehive_output> outputs) {
  WriteEntry(out_, kDigest, [&] { out_.Word(DigestOf(outputs)); });
}

absl::string_view Recorder::Take() {
  std::swap(out_, taken_);
  out_.Clear();
  return taken_.view();
}

absl::StatusOr<statehive_options> Player::ReadOptions() {
  if (entries_.Raw(kRecordingMagic.size()) != kRecordingMagic)
    return absl::InvalidArgumentError("that is not a recording made by statehive");
  if (entries_.Varint() > kRecordingFormat)
    return absl::FailedPreconditionError("the recording is from a later release of statehive");
  const int tick_rate = entries_.Below(INT32_MAX);
  const auto keep_text = [&] { return texts_.emplace_back(entries_.Text()).c_str(); };
  for (uint64_t left = entries_.Varint(); left > 0 && entries_.ok(); --left)
    nodes_.push_back({keep_text(), keep_text(), &Answer, this, entries_.Byte()});
  if (!entries_.ok()) return absl::DataLossError("the recording is damaged or cut short");
  return statehive_options{nodes_.data(), nodes_.size(), tick_rate, 0};
}

int32_t Player::Answer(statehive_call* call) {
  ByteReader& entries = static_cast<Player*>(call->data)->entries_;
  ByteReader in(entries.Text());
  if (in.Byte() != kAnswer) in.Reject();
  const auto result = static_cast<int32_t>(in.Varint());
  call->memory = ToHostNumber(in.Data());
  if (!in.empty()) call->output = ToHostNumber(in.Data());
  if (!in.ok()) entries.Reject();
  return in.ok() ? result : -1;
}

// A call that failed when it was recorded fails again, and that is no fault of the recording.
bool Player::PlayCall(uint8_t kind, ByteReader& in, HostWorld& world) {
  if (kind == kName && IsValidUtf8(in.rest())) {
    world.names().Intern(in.rest());
  } else if (kind == kLoad) {
    DefinitionSource source;
    while (!in.empty()) {
      std::vector<SourceFile>& files = in.Byte() != 0 ? source.with_files : source.files;
      files.push_back({std::string(in.Text()), std::string(in.Text())});
    }
    if (in.ok()) world.Load(std::move(source)).IgnoreError();
  } else if (kind == kOrder) {
    const Order order{static_cast<Command::Kind>(in.Byte()),
                      in.Varint(),
                      static_cast<statehive_name>(in.Varint()),
                      in.Byte() != 0 ? std::optional<int64_t>(in.Varint()) : std::nullopt,
                      in.Text(),
                      in.Text()};
    if (!IsKindOfOrder(order.kind)) in.Reject();
    if (in.ok()) world.Apply(order).IgnoreError();
  } else if (kind == kTag) {
    TagChange change{static_cast<statehive_name>(in.Varint()), in.Byte() != 0,
                     static_cast<Micros>(in.Varint())};
    const std::vector<statehive_instance> instances = ReadInstances(in);
    change.instances = instances;
    if (in.ok()) world.ChangeTag(change).IgnoreError();
  } else if (kind == kImport) {
    world.Import(in.rest()).IgnoreError();
  } else {
    in.Reject();
  }
  return in.ok();
}

bool Player::PlayFrame(ByteReader& in, HostWorld& world,
                       absl::Span<const statehive_output>& outputs) {
  const auto duration = static_cast<Micros>(in.Varint());
  std::deque<std::vector<statehive_instance>> groups;
  std::vector<statehive_input> inputs;
  while (!in.empty()) {
    if (in.Byte() == 0 || groups.empty()) groups.push_back(ReadInstances(in));
    statehive_input& input = inputs.emplace_back();
    input = {groups.back().data(), nullptr, groups.back().size(),
             static_cast<statehive_name>(in.Varint()), in.Byte()};
    if (SizeOfInputType(input.type) == 0) in.Reject();
    input.values = in.Raw(input.count * SizeOfInputType(input.type)).data();
  }
  if (!in.ok()) return false;
  world.Frame(inputs, duration, outputs).IgnoreError();
  ByteReader end(entries_.Text());
  return end.Byte() == kDigest && end.Word() == DigestOf(outputs) && end.ok();
}

absl::Status Player::Play(HostWorld& world, absl::Span<const statehive_output>& outputs) {
  while (!entries_.empty()) {
    ByteReader in(entries_.Text());
    const uint8_t kind = in.Byte();
    if (!(kind == kFrame ? PlayFrame(in, world, outputs) : PlayCall(kind, in, world))) {
      entries_.Reject();
    } else if (kind == kFrame) {
      ++frames_;
      return absl::OkStatus();
    }
  }
  if (entries_.ok())
    return absl::OutOfRangeError(absl::StrCat("the recording ends after ", frames_, " frames"));
  return absl::DataLossError(
      absl::StrCat("frame ", frames_ + 1,
                   " does not go as it was recorded; the recording is damaged or cut short, or is "
                   "from another release"));
}

}  // namespace statehive::embed
