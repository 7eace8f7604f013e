// A recording is every call that changed a world, and every answer of its callbacks. Steps are
// pure, so making the same calls again gives the same world. docs/storage-format.md has the bytes.
//
// Not thread-safe.
#ifndef STATEHIVE_EMBED_RECORDING_H_
#define STATEHIVE_EMBED_RECORDING_H_

#include <deque>
#include <string>
#include <vector>

#include "embed/host_world.h"

namespace statehive::embed {

// Tell it of each call before making the call, so that the answers follow it.
class Recorder {
 public:
  Recorder(int tick_rate, absl::Span<const statehive_node> nodes);

  void Intern(absl::string_view text);
  void Load(const DefinitionSource& source);
  void Apply(const Order& order);
  void ChangeTag(const TagChange& change);
  void Frame(Inputs inputs, Micros duration);
  void Import(absl::string_view snapshot);

  void Answer(int32_t result, const statehive_call& call);
  void EndFrame(absl::Span<const statehive_output> outputs);

  // The bytes since the last call. They last until the next.
  absl::string_view Take();

 private:
  ByteWriter out_;
  ByteWriter taken_;
};

// Stands in for the host of a recording.
class Player {
 public:
  explicit Player(absl::string_view recording) : bytes_(recording) {}
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  // The options of the recorded world. They point into this object.
  absl::StatusOr<statehive_options> ReadOptions();
  // Plays up to the end of the next frame.
  absl::Status Play(HostWorld& world, absl::Span<const statehive_output>& outputs);

 private:
  static int32_t Answer(statehive_call* call);
  // False if the entry is damaged.
  bool PlayCall(uint8_t kind, ByteReader& in, HostWorld& world);
  bool PlayFrame(ByteReader& in, HostWorld& world, absl::Span<const statehive_output>& outputs);

  const std::string bytes_;
  ByteReader entries_{bytes_};
  std::deque<std::string> texts_;
  std::vector<statehive_node> nodes_;
  int64_t frames_ = 0;
};

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_RECORDING_H_
