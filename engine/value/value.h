// A JavaScript value in one word. Strings, arrays and objects are shared and never change while
// shared, so a copy is cheap and behaves as a deep one.
//
//   Value door = Value::Object();
//   door.Set("open", Value::Bool(true));
//
// Copies of one value may be used on different threads.
#ifndef STATEHIVE_ENGINE_VALUE_VALUE_H_
#define STATEHIVE_ENGINE_VALUE_VALUE_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace statehive {

inline constexpr int kMaxValueDepth = 24;
inline constexpr size_t kMaxValueBytes = 1'000'000;

class Value {
 public:
  enum class Type : uint8_t { kUndefined, kNull, kBool, kNumber, kString, kArray, kObject };
  // A view of one member of an object, valid until the object changes.
  struct Member {
    const Value& key;  // A string.
    const Value& value;
  };
  class Members;

  // Undefined. Its bits are zero, so zeroed memory is a row of unset variables.
  Value() = default;
  Value(const Value& other) : bits_(other.bits_) { Retain(); }
  Value(Value&& other) noexcept : bits_(std::exchange(other.bits_, 0)) {}
  Value& operator=(Value other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~Value() { Release(); }

  static Value Null() { return Value(kNullBits); }
  static Value Bool(bool value) { return Value(value ? kTrueBits : kFalseBits); }
  static Value Number(double value) {
    return Value((value == value ? std::bit_cast<uint64_t>(value) : kNanBits) + kNumberOffset);
  }
  // `utf8` must be valid UTF-8.
  static Value String(absl::string_view utf8);
  static Value Array(std::vector<Value> items = {});
  static Value Object();

  Type type() const;
  bool is_undefined() const { return bits_ == 0; }
  bool is_null() const { return bits_ == kNullBits; }
  bool is_bool() const { return (bits_ | 1) == kTrueBits; }
  bool is_number() const { return bits_ >= kNumberOffset; }
  bool is_string() const { return on_heap() && heap()->type() == Type::kString; }
  bool is_array() const { return on_heap() && heap()->type() == Type::kArray; }
  bool is_object() const { return on_heap() && heap()->type() == Type::kObject; }
  bool is_nullish() const { return bits_ <= kNullBits; }
  bool truthy() const {
    if (bits_ <= kTrueBits) return bits_ == kTrueBits;
    if (is_number()) return number() < 0 || number() > 0;
    return !is_string() || !string().empty();
  }

  // Each of these requires the value to be of its type, but number() is NaN for any other.
  bool boolean() const { return bits_ == kTrueBits; }
  double number() const { return std::bit_cast<double>(bits_ - kNumberOffset); }
  absl::string_view string() const {
    const auto* text = static_cast<const StringHeap*>(heap());
    return {reinterpret_cast<const char*>(text + 1), text->size};
  }
  size_t utf16_length() const { return heap()->measure; }

  // Empty for a value of another type. Members are in order of insertion.
  absl::Span<const Value> items() const;
  Members members() const;
  // Null when this is not an object or has no such member.
  const Value* Find(absl::string_view key) const;

  // These copy the container first if it is shared. The first three need an array.
  void Append(Value item);
  void SetItem(size_t index, Value item);
  void EraseItem(size_t index);
  void Set(absl::string_view key, Value value);
  void Erase(absl::string_view key);
  // Replaces `count` items from `index` on, all of which must exist.
  void Splice(size_t index, size_t count, absl::Span<const Value> inserted);
  // These change a child in place, so that it is not copied. A missing member is added first.
  void UpdateItem(size_t index, absl::FunctionRef<void(Value&)> update);
  void UpdateMember(absl::string_view key, absl::FunctionRef<void(Value&)> update);
  // Whether the next change will have to copy.
  bool shared() const { return on_heap() && heap()->owners.load(std::memory_order_acquire) > 1; }

  // The measures that kMaxValueDepth and kMaxValueBytes limit. Both take constant time. A scalar
  // has depth 0.
  int depth() const;
  size_t byte_size() const;  // A container's size is capped at kMaxMeasure.
  // Whether it is NaN, or holds one at any depth. This takes constant time too.
  bool has_nan() const { return on_heap() ? heap()->has_nan : bits_ == kNanBits + kNumberOffset; }

  // Compares by content, ignoring the order of members. NaN equals NaN, so that this can test
  // whether a value is unchanged.
  friend bool operator==(const Value& a, const Value& b) {
    if (a.bits_ == b.bits_) return true;
    if (a.is_number() && b.is_number()) return a.number() == b.number();
    return a.on_heap() && b.on_heap() && HaveSameContent(a, b);
  }

  // Rows are copied and compared as plain words. A copy of the bits owns nothing.
  uint64_t bits() const { return bits_; }
  static bool OnHeap(uint64_t bits) { return bits - kFirstPointer < kNumberOffset - kFirstPointer; }
  bool on_heap() const { return OnHeap(bits_); }
  // Makes a new owner of the value with these bits, which must still be alive.
  static Value FromBits(uint64_t bits) {
    Value value(bits);
    value.Retain();
    return value;
  }

 private:
  // Far past kMaxValueBytes, so only a value that is about to be refused can reach it.
  static constexpr size_t kMaxMeasure = (1 << 23) - 1;

  // The header of a string or container. It is kept to eight bytes, since there are millions of
  // them and most are small.
  struct Heap {
    explicit Heap(Type type) : kind(static_cast<uint32_t>(type) & 3) {}
    Type type() const { return static_cast<Type>(kind | static_cast<uint32_t>(Type::kString)); }

    std::atomic<uint32_t> owners = 1;
    uint32_t kind : 2;
    uint32_t depth : 5 = 0;
    uint32_t has_nan : 1 = 0;
    uint32_t is_large : 1 = 0;
    uint32_t measure : 23 = 0;  // A string's UTF-16 length, or a container's byte size.
  };
  // The bytes follow it in the same allocation.
  struct StringHeap : Heap {
    explicit StringHeap(uint32_t bytes) : Heap(Type::kString), size(bytes) {}

    uint32_t size;
  };
  struct Container;

  static constexpr uint64_t kNullBits = 1;
  static constexpr uint64_t kFalseBits = 2;
  static constexpr uint64_t kTrueBits = 3;
  static constexpr uint64_t kFirstPointer = 8;
  // Adding this lifts every double, with NaN made canonical, above every pointer.
  static constexpr uint64_t kNumberOffset = uint64_t{1} << 49;
  static constexpr uint64_t kNanBits = 0x7ff8'0000'0000'0000;

  explicit Value(uint64_t bits) : bits_(bits) {}
  explicit Value(Heap* heap) : bits_(reinterpret_cast<uint64_t>(heap)) {}
  Container& container() const;
  Container& Unshare();
  // For a large array that would have to be copied: a header of its own over shared items. Else
  // null.
  Container* Branch();
  Heap* heap() const { return reinterpret_cast<Heap*>(bits_); }
  void Retain() const {
    if (on_heap()) heap()->owners.fetch_add(1, std::memory_order_relaxed);
  }
  void Release() {
    if (on_heap() && heap()->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) Destroy(heap());
  }
  static void Destroy(Heap* heap);
  static bool HaveSameContent(const Value& a, const Value& b);

  uint64_t bits_ = 0;
};

// The members of an object, as a range.
class Value::Members {
 public:
  struct Iterator {
    using value_type = Member;
    using difference_type = std::ptrdiff_t;

    Member operator*() const { return {*key, *value}; }
    Iterator& operator++() { return *this = {key + 1, value + 1}; }
    Iterator operator++(int) { return std::exchange(*this, {key + 1, value + 1}); }
    bool operator==(const Iterator& other) const { return key == other.key; }

    const Value* key = nullptr;
    const Value* value = nullptr;
  };

  Members() = default;
  Members(absl::Span<const Value> keys, const Value* values) : keys_(keys), values_(values) {}

  Iterator begin() const { return {keys_.begin(), values_}; }
  Iterator end() const { return {keys_.end(), values_ + size()}; }
  size_t size() const { return keys_.size(); }
  bool empty() const { return keys_.empty(); }
  Member operator[](size_t position) const { return {keys_[position], values_[position]}; }
  Member front() const { return (*this)[0]; }

 private:
  absl::Span<const Value> keys_;
  const Value* values_ = nullptr;
};

// kResourceExhausted, naming the limit, past kMaxValueDepth or kMaxValueBytes.
absl::Status CheckValueLimits(int depth, size_t bytes);
inline absl::Status CheckValueLimits(const Value& value) {
  return CheckValueLimits(value.depth(), value.byte_size());
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_VALUE_H_
