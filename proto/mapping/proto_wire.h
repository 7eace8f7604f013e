// Reads and writes protobuf's encoding without its message classes. Commands, results, instances
// and changes come by the million, and building a message for each costs more than stepping it.
//
//   const WireMessage event(bytes, reading);
//   absl::string_view name = event.Text(v1::Event::kNameFieldNumber);
//
// Not thread-safe: each reader and writer belongs to one call.
#ifndef STATEHIVE_PROTO_MAPPING_PROTO_WIRE_H_
#define STATEHIVE_PROTO_MAPPING_PROTO_WIRE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <forward_list>
#include <initializer_list>
#include <string>

#include "absl/status/status.h"
#include "engine/base/text.h"
#include "engine/value/bytes.h"

namespace statehive {

enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kBytes = 2,
  kGroupStart = 3,
  kGroupEnd = 4,
  kFixed32 = 5
};

// State shared by the WireMessages of one request.
struct WireReading {
  [[gnu::cold, gnu::noinline]] void Refuse(absl::string_view why) {
    error.Update(absl::InvalidArgumentError(why));
  }

  absl::Status error;  // The first error.
  // Holds the messages that came in several pieces, for as long as views of them are in use.
  std::forward_list<std::string>& joined;
};

// A field that WireMessage can read. One whose number is too high does not compile.
struct FieldNumber {
  static constexpr int kLimit = 32;
  consteval FieldNumber(int given) : number(given) {  // NOLINT: implicit on purpose.
    if (given >= kLimit) std::abort();
  }

  int number;
};

// The members of a oneof: a bit for each field, by WireType.
struct OneOf {
  consteval OneOf(std::initializer_list<FieldNumber> varints,
                  std::initializer_list<FieldNumber> doubles,
                  std::initializer_list<FieldNumber> sized) {
    for (int type = 0; const auto& fields : {varints, doubles, sized}) {
      for (const FieldNumber field : fields) members[type] |= 1U << field.number;
      ++type;
    }
  }

  std::array<uint32_t, 3> members{};
};

// As in protobuf, the last of a field wins, the pieces of a message are merged, and a field of an
// unknown number or of the wrong type is passed over.
class WireMessage {
 public:
  // Without the inlining hints here and below, reading takes 50% longer.
  [[gnu::flatten]] WireMessage(absl::string_view bytes, WireReading& reading)
      : bytes_(bytes), reading_(reading) {
    ForEachField([&](int field, int type, Slot value) {
      const uint32_t bit = 1U << field;
      if (type == kSized) repeated_ |= present_[kSized] & bit;
      present_[type] |= bit;
      slots_[type][field] = value;
      return true;
    });
  }

  WireReading& reading() const { return reading_; }
  bool HasInteger(FieldNumber field) const { return Has(kVarint, field.number); }
  bool HasMessage(FieldNumber field) const { return Has(kSized, field.number); }
  // The number of the member that is set; 0 for none.
  int Which(const OneOf& oneof) const {
    const uint32_t set = (present_[kVarint] & oneof.members[kVarint]) |
                         (present_[kFixed64] & oneof.members[kFixed64]) |
                         (present_[kSized] & oneof.members[kSized]);
    if (set == 0) return 0;
    return (set & (set - 1)) == 0 ? std::countr_zero(set) : LastOf(oneof);
  }

  int64_t Int64(FieldNumber field) const { return static_cast<int64_t>(Bits(kVarint, field)); }
  int32_t Int32(FieldNumber field) const { return static_cast<int32_t>(Int64(field)); }
  bool Bool(FieldNumber field) const { return Int64(field) != 0; }
  double Double(FieldNumber field) const { return std::bit_cast<double>(Bits(kFixed64, field)); }
  [[gnu::always_inline]] absl::string_view Text(FieldNumber field) const {
    return CheckText(Bytes(field.number));
  }
  WireMessage Message(FieldNumber field) const {
    static constexpr OneOf kNoOthers({}, {}, {});
    return Member(field.number, kNoOthers);
  }
  // The oneof member that Which chose. Pieces that precede another member are dropped.
  [[gnu::always_inline]] WireMessage Member(int field, const OneOf& oneof) const {
    return {(repeated_ >> field & 1) != 0 ? Join(field, oneof) : Bytes(field), reading_};
  }
  // Visits the bytes of each item of a repeated field, until `visit` gives false.
  void ForEach(FieldNumber field, auto visit) const {
    if ((repeated_ >> field.number & 1) == 0) {
      if (HasMessage(field)) visit(Bytes(field.number));
      return;
    }
    ForEachField([&](int other, int type, Slot value) {
      return other != field.number || type != kSized ||
             visit(absl::string_view(value.data, value.number));
    });
  }
  [[gnu::always_inline]] absl::string_view CheckText(absl::string_view text) const {
    if (IsValidUtf8(text)) return text;
    reading_.Refuse("a string is not valid UTF-8");
    return {};
  }

 private:
  // The wire types that requests use.
  static constexpr int kVarint = static_cast<int>(WireType::kVarint);
  static constexpr int kFixed64 = static_cast<int>(WireType::kFixed64);
  static constexpr int kSized = static_cast<int>(WireType::kBytes);
  static constexpr int kTypes = 3;
  static constexpr int kMaxGroupDepth = 100;

  struct Slot {
    const char* data;
    uint64_t number;  // Or the size.
  };

  bool Has(int type, int field) const { return (present_[type] >> field & 1) != 0; }
  uint64_t Bits(int type, FieldNumber field) const {
    return Has(type, field.number) ? slots_[type][field.number].number : 0;
  }
  [[gnu::always_inline]] absl::string_view Bytes(int field) const {
    if (!Has(kSized, field)) return {};
    return {slots_[kSized][field].data, slots_[kSized][field].number};
  }
  [[gnu::noinline]] int LastOf(const OneOf& oneof) const {
    int last = 0;
    ForEachField([&](int field, int type, Slot) {
      if ((oneof.members[type] >> field & 1) != 0) last = field;
      return true;
    });
    return last;
  }
  [[gnu::noinline]] absl::string_view Join(int field, const OneOf& oneof) const {
    std::string& joined = reading_.joined.emplace_front();
    ForEachField([&](int other, int type, Slot piece) {
      if (other == field && type == kSized) {
        joined.append(piece.data, piece.number);
      } else if ((oneof.members[type] >> other & 1) != 0) {
        joined.clear();
      }
      return true;
    });
    return joined;
  }

  // Gives a reader that is past the value of a field with this key.
  [[gnu::noinline]] static ByteReader Skip(ByteReader in, uint32_t key, int depth) {
    const auto type = static_cast<WireType>(key & 7);
    if (type == WireType::kVarint) {
      in.Varint();
    } else if (type == WireType::kBytes) {
      in.Text();
    } else if (type == WireType::kFixed64 || type == WireType::kFixed32) {
      in.Raw(type == WireType::kFixed64 ? 8 : 4);
    } else if (type == WireType::kGroupStart && depth < kMaxGroupDepth) {
      const uint32_t end = (key & ~7U) | static_cast<uint32_t>(WireType::kGroupEnd);
      for (uint32_t inner = in.Varint(); in.ok() && inner != end; inner = in.Varint())
        in = Skip(in, inner, depth + 1);
    } else {
      in.Reject();
    }
    return in;
  }

  // Visits the fields with a number below FieldNumber::kLimit and a wire type that requests use.
  void ForEachField(auto visit) const {
    for (ByteReader in(bytes_); !in.empty();) {
      const auto key = static_cast<uint32_t>(in.Varint());
      const int field = static_cast<int>(key >> 3);
      const int type = static_cast<int>(key & 7);
      const bool is_wanted = field != 0 && field < FieldNumber::kLimit;
      if (type == kSized && is_wanted) {
        const absl::string_view text = in.Text();
        if (in.ok() && !visit(field, kSized, Slot{text.data(), text.size()})) return;
      } else if (type < kSized && is_wanted) {
        const uint64_t number = type == kVarint ? in.Varint() : in.Word();
        if (in.ok() && !visit(field, type, Slot{nullptr, number})) return;
      } else {
        in = Skip(in, key, 0);
        if (field == 0) in.Reject();
      }
      if (!in.ok()) return reading_.Refuse("the request is not a valid protobuf message");
    }
  }

  absl::string_view bytes_;
  WireReading& reading_;
  // A bit for each field number.
  std::array<uint32_t, kTypes> present_{};
  uint32_t repeated_ = 0;
  // Left unset where a field is not present, since clearing them would take most of the time.
  std::array<std::array<Slot, FieldNumber::kLimit>, kTypes> slots_;
};

// Appends fields to a message. As in protobuf, Number and Text leave out a 0 or an empty text. The
// Add methods always write, for repeated fields and the members of a oneof.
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

// Fills a generated message from what `write` writes, for callers that need the object.
template <typename Message>
void ParseWritten(Message& message, auto write) {
  ByteWriter bytes;
  WireWriter out(bytes);
  write(out);
  message.ParseFromArray(bytes.view().data(), static_cast<int>(bytes.size()));
}

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_PROTO_WIRE_H_
