// Reads and writes protobuf's encoding without its message classes. Commands, results, instances
// and changes come by the million, and building a message for each costs more than stepping it.
//
//   const WireMessage event(bytes, reading);
//   absl::string_view name = event.Text(v1::Event::kNameFieldNumber);
#ifndef STATEHIVE_SERVER_CONVERT_PROTO_WIRE_H_
#define STATEHIVE_SERVER_CONVERT_PROTO_WIRE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <forward_list>
#include <string>

#include "absl/status/status.h"
#include "server/expr/text.h"
#include "server/runtime/bytes.h"

namespace statehive {

enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// What the messages of one request share.
struct WireReading {
  void Refuse(absl::string_view why) { error.Update(absl::InvalidArgumentError(why)); }

  absl::Status error;  // The first.
  // Holds the messages that came in several pieces, for as long as views of them are in use.
  std::forward_list<std::string>& joined;
};

// As in protobuf, the last of a field wins, the pieces of a message are merged, and a field of an
// unknown number is passed over. One of the wrong type reads as empty.
class WireMessage {
 public:
  WireMessage(absl::string_view bytes, WireReading& reading) : bytes_(bytes), reading_(reading) {
    ForEachField([&](uint64_t field, WireType type, Slot value) {
      if (field >= slots_.size() || type == WireType::kFixed32) return true;
      const uint32_t bit = 1U << field;
      repeated_ |= present_ & bit;
      present_ |= bit;
      sized_ = type == WireType::kBytes ? sized_ | bit : sized_ & ~bit;
      slots_[field] = value;
      order_[field] = ++count_;
      return true;
    });
  }

  WireReading& reading() const { return reading_; }
  bool Has(int field) const { return (present_ >> field & 1) != 0; }
  // Which of the fields from `first` to `last`, a oneof, is set; 0 for none.
  int OneOf(int first, int last) const {
    int chosen = 0;
    for (uint32_t bits = present_ & ((2U << last) - (1U << first)); bits != 0; bits &= bits - 1) {
      const int field = std::countr_zero(bits);
      if (chosen == 0 || order_[field] > order_[chosen]) chosen = field;
    }
    return chosen;
  }

  int64_t Int64(int field) const {
    return Has(field) && !IsSized(field) ? static_cast<int64_t>(slots_[field].number) : 0;
  }
  int32_t Int32(int field) const { return static_cast<int32_t>(Int64(field)); }
  bool Bool(int field) const { return Int64(field) != 0; }
  double Double(int field) const { return std::bit_cast<double>(Int64(field)); }
  absl::string_view Text(int field) const { return CheckText(Bytes(field)); }
  WireMessage Message(int field) const { return Message(field, field, field); }
  // For a member of a oneof, which each of the others clears.
  WireMessage Message(int field, int first, int last) const {
    return {(repeated_ >> field & 1) != 0 ? Join(field, first, last) : Bytes(field), reading_};
  }
  // Visits the bytes of each item of a repeated field, until `visit` gives false.
  void ForEach(int field, auto visit) const {
    if ((repeated_ >> field & 1) == 0) {
      if (IsSized(field)) visit(Bytes(field));
      return;
    }
    ForEachField([&](uint64_t other, WireType type, Slot value) {
      return other != static_cast<uint64_t>(field) || type != WireType::kBytes ||
             visit(absl::string_view(value.data, value.number));
    });
  }
  absl::string_view CheckText(absl::string_view text) const {
    if (IsValidUtf8(text)) return text;
    reading_.Refuse("a string is not valid UTF-8");
    return {};
  }

 private:
  struct Slot {
    const char* data;
    uint64_t number;  // Or the size.
  };

  bool IsSized(int field) const { return (sized_ >> field & 1) != 0; }
  absl::string_view Bytes(int field) const {
    return IsSized(field) ? absl::string_view(slots_[field].data, slots_[field].number)
                          : absl::string_view();
  }
  absl::string_view Join(uint64_t field, uint64_t first, uint64_t last) const {
    std::string& joined = reading_.joined.emplace_front();
    ForEachField([&](uint64_t other, WireType type, Slot piece) {
      if (other != field && other >= first && other <= last) joined.clear();
      if (other == field && type == WireType::kBytes) joined.append(piece.data, piece.number);
      return true;
    });
    return joined;
  }

  void ForEachField(auto visit) const {
    for (ByteReader in(bytes_); !in.empty();) {
      const uint64_t key = in.Varint();
      const auto type = static_cast<WireType>(key & 7);
      Slot value{nullptr, 0};
      if (type == WireType::kBytes) {
        const absl::string_view text = in.Text();
        value = {text.data(), text.size()};
      } else if (type == WireType::kVarint) {
        value.number = in.Varint();
      } else if (type == WireType::kFixed64 || type == WireType::kFixed32) {
        value.number = in.Word(type == WireType::kFixed64 ? 8 : 4);
      } else {
        in.Reject();
      }
      if (!in.ok() || key >> 3 == 0)
        return reading_.Refuse("the request is not a valid protobuf message");
      if (!visit(key >> 3, type, value)) return;
    }
  }

  absl::string_view bytes_;
  WireReading& reading_;
  // A bit for each field number.
  uint32_t present_ = 0;
  uint32_t sized_ = 0;
  uint32_t repeated_ = 0;
  uint32_t count_ = 0;
  // Left unset where a field is not present, since clearing them would take most of the time.
  std::array<Slot, 16> slots_;
  std::array<uint32_t, 16> order_;
};

// Appends fields to a message. As in protobuf, a 0 or an empty text is left out, but for the items
// of a repeated field and the members of a oneof.
class WireWriter {
 public:
  explicit WireWriter(ByteWriter& out) : out_(out) {}

  size_t size() const { return out_.size(); }
  void Number(int field, int64_t value) {
    if (value != 0) AddNumber(field, value);
  }
  void AddNumber(int field, int64_t value) {
    out_.Keep(PutVarint(PutKey(field, WireType::kVarint, 0), value));
  }
  void AddDouble(int field, double value) {
    out_.Keep(PutKey(field, WireType::kFixed64, 0));
    out_.Word(std::bit_cast<uint64_t>(value));
  }
  void Text(int field, absl::string_view text) {
    if (!text.empty()) AddText(field, text);
  }
  void AddText(int field, absl::string_view text) {
    char* next = PutVarint(PutKey(field, WireType::kBytes, text.size()), text.size());
    out_.Keep(std::copy(text.begin(), text.end(), next));
  }
  // `write` adds its fields, to this same writer.
  void Message(int field, auto write) {
    out_.Keep(PutKey(field, WireType::kBytes, 0));
    const size_t begin = out_.BeginSized();
    write();
    out_.EndSized(begin);
  }
  // `write_value` adds field kMapValue.
  void MapEntry(int field, absl::string_view key, auto write_value) {
    Message(field, [&] {
      AddText(kMapKey, key);
      write_value();
    });
  }

  static constexpr int kMapKey = 1;
  static constexpr int kMapValue = 2;

 private:
  char* PutKey(int field, WireType type, size_t more) {
    return PutVarint(out_.Room(2 * kMaxVarintBytes + more), field << 3 | static_cast<int>(type));
  }

  ByteWriter& out_;
};

// For the few who want the message itself.
template <typename Message>
void ParseWritten(Message& message, auto write) {
  ByteWriter bytes;
  WireWriter out(bytes);
  write(out);
  message.ParseFromArray(bytes.view().data(), static_cast<int>(bytes.size()));
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CONVERT_PROTO_WIRE_H_
