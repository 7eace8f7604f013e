// Writes and reads the encodings that every stored format is built from. docs/storage-format.md
// describes them.
#ifndef STATEHIVE_ENGINE_VALUE_BYTES_H_
#define STATEHIVE_ENGINE_VALUE_BYTES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

static_assert(std::endian::native == std::endian::little, "words are stored as they lie in memory");

// PutVarint and PutPacked write at `out`, and give the new end. Get the space from
// ByteWriter::Room.
inline constexpr size_t kMaxVarintBytes = 10;
inline char* PutVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// A packed word is a control byte, then the word's low bytes. The control byte holds their count,
// and whether to XOR them with `base`. Rows hold mostly small numbers and times near `base`, so
// most words shrink to one to four bytes.
inline constexpr size_t kMaxPackedBytes = 9;
inline char* PutPacked(char* out, uint64_t word, uint64_t base) {
  const bool relative = (word ^ base) < word;
  const uint64_t bits = relative ? word ^ base : word;
  const int length = (std::bit_width(bits) + 7) >> 3;
  *out = static_cast<char>(length | (relative ? 16 : 0));
  std::memcpy(out + 1, &bits, sizeof(bits));
  return out + 1 + length;
}

class ByteWriter {
 public:
  // Makes room for `count` more bytes. After writing, pass the end of what you wrote to Keep.
  char* Room(size_t count) {
    if (size_ + count > buffer_.size()) Grow(count);
    return buffer_.data() + size_;
  }
  void Keep(const char* end) { size_ = end - buffer_.data(); }

  void Byte(uint8_t value) {
    *Room(1) = static_cast<char>(value);
    ++size_;
  }
  void Varint(uint64_t value) { Keep(PutVarint(Room(kMaxVarintBytes), value)); }
  void Index(int value) { Varint(value + 1); }  // `value` may be kNone.
  void Word(uint64_t value) { Raw({reinterpret_cast<const char*>(&value), sizeof(value)}); }
  void Raw(absl::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void Text(absl::string_view text) {
    Varint(text.size());
    Raw(text);
  }
  void Data(const Value& value) { value.is_undefined() ? Byte(0) : EncodeData(value); }

  // What is written between BeginSized and EndSized gets its length in front, as a varint.
  size_t BeginSized() {
    Byte(0);
    return size_;
  }
  void EndSized(size_t begin) {
    if (size_ - begin < 0x80) {
      buffer_[begin - 1] = static_cast<char>(size_ - begin);
    } else {
      WidenLength(begin);
    }
  }

  size_t size() const { return size_; }
  absl::string_view view() const { return {buffer_.data(), size_}; }
  std::string ToString() const { return std::string(view()); }
  // Like ToString, without a copy.
  std::string Release() && {
    buffer_.resize(size_);
    return std::move(buffer_);
  }
  void Clear();

 private:
  void Grow(size_t count);
  void EncodeData(const Value& value);
  void WidenLength(size_t begin);

  std::string buffer_;
  size_t size_ = 0;
  std::string scratch_;
};

// Reading past the end, or anything malformed, gives zeroes and makes ok() false for good.
class ByteReader {
 public:
  explicit ByteReader(absl::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  absl::string_view rest() const { return rest_; }
  void Reject() {
    ok_ = false;
    rest_ = {};
  }

  absl::string_view Raw(size_t count) {
    if (count > rest_.size()) {
      Reject();
      return {};
    }
    const absl::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }
  uint8_t Byte() {
    const absl::string_view bytes = Raw(1);
    return bytes.empty() ? 0 : static_cast<uint8_t>(bytes.front());
  }
  uint64_t Varint() {
    if (!rest_.empty() && static_cast<uint8_t>(rest_.front()) < 0x80) return Byte();
    return LongVarint();
  }
  uint64_t LongVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    Reject();
    return 0;
  }
  // Reads a varint, and rejects it unless it is below `limit`.
  int Below(size_t limit) {
    const uint64_t value = Varint();
    if (value >= limit) Reject();
    return ok_ ? static_cast<int>(value) : 0;
  }
  int Index(size_t limit) { return Below(limit + 1) - 1; }
  // Reads the count of a list whose entries each take at least a byte.
  int Count() { return Below(rest_.size()); }
  uint64_t Word(size_t length = sizeof(uint64_t)) {
    uint64_t value = 0;
    if (rest_.size() >= sizeof(value)) {
      std::memcpy(&value, Raw(length).data(), sizeof(value));
      return length == sizeof(value) ? value : value & ((uint64_t{1} << (8 * length)) - 1);
    }
    const absl::string_view bytes = Raw(length);
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    return value;
  }
  uint64_t Packed(uint64_t base) {
    const uint8_t control = Byte();
    if ((control & ~16) > 8) {
      Reject();
      return 0;
    }
    return Word(control & 15) ^ ((control & 16) != 0 ? base : 0);
  }
  absl::string_view Text() { return Raw(Varint()); }
  Value Data();

 private:
  absl::string_view rest_;
  bool ok_ = true;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_BYTES_H_
