// Packs a plain row into few bits. Equal rows give equal bits, and the bits give the row back.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_ROW_CODEC_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_ROW_CODEC_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/step/machine.h"

namespace statehive::verify {

class BitWriter {
 public:
  void Clear() {
    size_ = 0;
    words_[0] = 0;
  }
  // `value` has at most `width` bits, and those are at most 64.
  void Bits(uint64_t value, int width) {
    const size_t word = size_ / 64;
    if (word + 1 >= words_.size()) words_.resize(2 * words_.size());
    words_[word] |= value << (size_ % 64);
    words_[word + 1] = value >> 1 >> (63 - size_ % 64);
    size_ += width;
  }
  void Flag(bool value) { Bits(value ? 1 : 0, 1); }
  void Number(uint64_t value) {
    if (value == 0) return Flag(false);
    const int width = std::bit_width(value);
    Bits((width - 1) << 1 | 1, 7);
    Bits(value ^ std::bit_floor(value), width - 1);
  }
  void Text(absl::string_view text);
  void Data(const Value& value);

  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), (size_ + 7) / 8};
  }

 private:
  std::vector<uint64_t> words_ = std::vector<uint64_t>(2);
  size_t size_ = 0;
  std::string scratch_;
};

// Reads only what a BitWriter wrote, so it checks nothing.
class BitReader {
 public:
  explicit BitReader(absl::string_view bytes) : bytes_(bytes) {}

  uint64_t Bits(int width);
  bool Flag() { return Bits(1) != 0; }
  uint64_t Number();
  int Count() { return static_cast<int>(Number()); }
  std::string Text();
  Value Data();

 private:
  absl::string_view bytes_;
  size_t position_ = 0;
};

class RowCodec {
 public:
  explicit RowCodec(const Machine& machine);

  void Write(RowView row, BitWriter& out) const;
  // `row` has the machine's layout, and may hold an earlier row.
  void Read(BitReader& in, MutableRow row) const;

 private:
  // The bits that say that a state is active: the child's number, or in a parallel state a bit.
  // States that cannot be active together share bits.
  struct Field {
    int offset = 0;
    int width = 1;
    uint64_t value = 1;
  };

  // Also the active states below it.
  void Activate(int state, const uint64_t* bits, MutableRow row) const;

  const MachineParts& parts_;
  std::vector<Field> fields_;  // By state.
  std::vector<std::vector<int>> children_;
  int state_bits_ = 0;
  int first_slot_word_ = 0;
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_ROW_CODEC_H_
