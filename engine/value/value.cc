#include "engine/value/value.h"

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "absl/strings/str_cat.h"
#include "engine/base/utf16.h"
#include "engine/value/key_list.h"

namespace statehive {
namespace {

// The bytes that protobuf's Struct spends on tags and lengths, which byte_size() includes.
constexpr size_t kKeywordBytes = 2;
constexpr size_t kNumberBytes = 9;
constexpr size_t kHeaderBytes = 4;
constexpr size_t kChildBytes = 2;

// A container with more children than this is "large": it keeps them, with running totals, in a
// separate allocation.
constexpr size_t kMaxInlineChildren = 32;
constexpr int kMaxStoredDepth = 31;

// What a child adds to its container's depth(), byte_size() and has_nan().
struct Weight {
  explicit Weight(const Value& child)
      : bytes(kChildBytes + child.byte_size()), depth(child.depth()), has_nan(child.has_nan()) {}

  size_t bytes;
  int depth;
  bool has_nan;
};

// Items that several versions of one large array share, each seeing a stretch of them. A step keeps
// the old version in case it fails, so without this, each push or shift would copy the array.
//
// The limits on bytes bound what a version keeps alive unseen. They also make each version larger
// than any item that it cannot see, so no item can own a version of its own array, and leak it.
class SharedItems {
 public:
  SharedItems(absl::Span<const Value> items, size_t bytes)
      : items_(items.size() + items.size() / 8 + 4),
        used_(items.size()),
        bytes_(std::min(bytes, kMaxValueBytes)) {
    std::ranges::copy(items, items_.begin());
  }

  Value* data() { return items_.data(); }
  // Only one version can add the item after `end`.
  bool TryAppend(size_t end, Value& item, size_t item_bytes) {
    if (end == items_.size() || !used_.compare_exchange_strong(end, end + 1) ||
        added_bytes_.fetch_add(item_bytes) + item_bytes > bytes_ / 4)
      return false;
    items_[end] = std::move(item);
    return true;
  }
  bool MayDrop(size_t item_bytes, size_t version_bytes) const {
    return item_bytes <= bytes_ / 4 && version_bytes - item_bytes > bytes_ / 2;
  }

 private:
  std::vector<Value> items_;
  std::atomic<size_t> used_;
  std::atomic<size_t> added_bytes_ = 0;
  const size_t bytes_;
};

// These let a large container update its totals without a scan when a child is removed.
struct Counts {
  void Count(const Weight& child, int sign) {
    bytes += sign * child.bytes;
    nans += child.has_nan ? sign : 0;
    by_depth[child.depth] += sign;
  }

  size_t bytes = kHeaderBytes;
  int nans = 0;
  std::array<int, kMaxStoredDepth + 1> by_depth{};
};

// The children of a large container: in `values`, or else in `shared` from `first` on.
struct LargeChildren : Counts {
  Value* data() { return shared == nullptr ? values.data() : shared->data() + first; }

  std::vector<Value> values;
  std::shared_ptr<SharedItems> shared;
  size_t first = 0;
};

}  // namespace

// An array, or the values of an object. Its children follow it in the same allocation, or if it is
// large, a pointer to them does.
struct Value::Container : Heap {
  using Heap::Heap;

  // An odd capacity, with this header and the allocator's, fills a multiple of 16 bytes.
  static size_t Capacity(size_t count) { return count | 1; }
  static Container* Allocate(Type type, size_t count) {
    return new (::operator new(sizeof(Container) + Capacity(count) * sizeof(Value)))
        Container(type);
  }
  // A copy of this header with room for `count` children, but without the children.
  Container* CopyHeader(size_t count) const {
    Container* copy = Allocate(type(), count);
    copy->depth = depth;
    copy->has_nan = has_nan;
    copy->measure = measure;
    copy->word = word;
    return copy;
  }

  bool is_array() const { return type() == Type::kArray; }
  size_t size() const {
    if (is_array()) return word.item_count;
    return word.keys == nullptr ? 0 : word.keys->keys().size();
  }
  Value* inline_children() { return reinterpret_cast<Value*>(this + 1); }
  LargeChildren*& large() { return *reinterpret_cast<LargeChildren**>(this + 1); }
  absl::Span<Value> children() { return {is_large ? large()->data() : inline_children(), size()}; }
  std::optional<size_t> PositionOf(absl::string_view key) const {
    return word.keys == nullptr ? std::nullopt : word.keys->Find(key);
  }

  // Recomputes the header's totals: from the counts in a large container, else from the children.
  void Summarize() {
    size_t bytes = kHeaderBytes;
    int deepest = 0;
    bool any_nan = false;
    if (is_large) {
      bytes = large()->bytes;
      any_nan = large()->nans > 0;
      for (deepest = kMaxStoredDepth; deepest > 0 && large()->by_depth[deepest] == 0;) --deepest;
    } else {
      for (const Value& child : children()) {
        const Weight weight(child);
        bytes += weight.bytes;
        deepest = std::max(deepest, weight.depth);
        any_nan |= weight.has_nan;
      }
      bytes += KeyBytes();
    }
    measure = std::min(bytes, kMaxMeasure);
    depth = std::min(deepest + 1, kMaxStoredDepth);
    has_nan = any_nan;
  }
  size_t KeyBytes() const {
    size_t bytes = 0;
    if (is_array() || word.keys == nullptr) return bytes;
    for (const Value& key : word.keys->keys()) bytes += key.byte_size();
    return bytes;
  }
  // Adds a new child and its key to the totals, and subtracts the child that it replaced, if any.
  void Gain(const Weight& child, size_t key_bytes = 0, const Weight* replaced = nullptr) {
    if (is_large) {
      if (replaced != nullptr) large()->Count(*replaced, -1);
      large()->Count(child, 1);
      large()->bytes += key_bytes;
    }
    if (replaced != nullptr && (measure == kMaxMeasure || replaced->depth > child.depth ||
                                (replaced->has_nan && !child.has_nan))) {
      return Summarize();
    }
    const size_t gone = replaced == nullptr ? 0 : replaced->bytes;
    measure = std::min(measure + child.bytes + key_bytes - gone, kMaxMeasure);
    depth = std::clamp<int>(child.depth + 1, depth, kMaxStoredDepth);
    has_nan |= child.has_nan;
  }
  void Update(size_t position, absl::FunctionRef<void(Value&)> update) {
    Value& child = children()[position];
    const Weight before(child);
    update(child);
    Gain(Weight(child), 0, &before);
  }

  // These may move the container, and give its new address. The caller sets the new size.
  Container* Reallocate(size_t count, size_t new_count) {
    if (Capacity(count) == Capacity(new_count)) return this;
    Container* moved = CopyHeader(new_count);
    std::uninitialized_move_n(inline_children(), count, moved->inline_children());
    ::operator delete(this);
    return moved;
  }
  Container* MakeLarge() {
    if (is_large) return this;
    auto* outside = new LargeChildren;
    outside->bytes += KeyBytes();
    for (Value& child : children()) {
      outside->Count(Weight(child), 1);
      outside->values.push_back(std::move(child));
    }
    Container* moved = CopyHeader(1);
    moved->is_large = true;
    moved->large() = outside;
    ::operator delete(this);
    return moved;
  }
  Container* PushBack(Value child) {
    const size_t count = size();
    if (!is_large && count < kMaxInlineChildren) {
      Container* moved = Reallocate(count, count + 1);
      new (moved->inline_children() + count) Value(std::move(child));
      return moved;
    }
    Container* moved = MakeLarge();
    std::vector<Value>& values = moved->large()->values;
    // Grow by an eighth, since doubling would leave up to half of a variable's memory unused.
    if (values.capacity() == count) values.reserve(count + count / 8 + 4);
    values.push_back(std::move(child));
    return moved;
  }
  void EraseChildren(size_t position, size_t count) {
    const absl::Span<Value> all = children();
    for (Value& child : all.subspan(position, count)) {
      if (is_large) large()->Count(Weight(child), -1);
      child = Value();
    }
    std::move(all.begin() + position + count, all.end(), all.begin() + position);
    if (is_large) large()->values.resize(all.size() - count);
  }

  union {
    size_t item_count;
    KeyList* keys;
  } word{};
};

Value Value::String(absl::string_view utf8) {
  auto* text = new (::operator new(sizeof(StringHeap) + utf8.size()))
      StringHeap(static_cast<uint32_t>(utf8.size()));
  text->measure = std::min(Utf16Length(utf8), kMaxMeasure);
  std::copy(utf8.begin(), utf8.end(), reinterpret_cast<char*>(text + 1));
  return Value(text);
}

Value Value::Array(std::vector<Value> items) {
  const bool is_large = items.size() > kMaxInlineChildren;
  Container* array = Container::Allocate(Type::kArray, is_large ? 1 : items.size());
  array->word.item_count = items.size();
  if (is_large) {
    array->is_large = true;
    items.shrink_to_fit();
    array->large() = new LargeChildren{{}, std::move(items)};
    for (const Value& item : array->children()) array->large()->Count(Weight(item), 1);
  } else {
    std::uninitialized_move(items.begin(), items.end(), array->inline_children());
  }
  array->Summarize();
  return Value(array);
}

Value Value::Object() {
  Container* object = Container::Allocate(Type::kObject, 0);
  object->word.keys = nullptr;
  object->Summarize();
  return Value(object);
}

void Value::Destroy(Heap* heap) {
  if (heap->type() != Type::kString) {
    auto* container = static_cast<Container*>(heap);
    if (container->is_large) {
      delete container->large();
    } else {
      std::destroy_n(container->inline_children(), container->size());
    }
    if (!container->is_array()) KeyList::Release(container->word.keys);
  }
  ::operator delete(heap);
}

Value::Container& Value::container() const { return *static_cast<Container*>(heap()); }

Value::Container& Value::Unshare() {
  Container& old = container();
  if (!shared() && (!old.is_large || old.large()->shared == nullptr)) return old;
  const absl::Span<Value> children = old.children();
  Container* copy = old.CopyHeader(old.is_large ? 1 : children.size());
  if (old.is_large) {
    copy->is_large = true;
    copy->large() = new LargeChildren{Counts(*old.large()), {children.begin(), children.end()}};
  } else {
    std::uninitialized_copy_n(children.begin(), children.size(), copy->inline_children());
  }
  if (!old.is_array()) KeyList::Retain(old.word.keys);
  *this = Value(copy);
  return *copy;
}

Value::Container* Value::Branch() {
  Container& old = container();
  if (!old.is_large) return nullptr;
  const LargeChildren& large = *old.large();
  if (!shared()) return large.shared == nullptr ? nullptr : &old;
  Container* branch = old.CopyHeader(1);
  branch->is_large = true;
  branch->large() = new LargeChildren{
      Counts(large),
      {},
      large.shared != nullptr ? large.shared
                              : std::make_shared<SharedItems>(old.children(), large.bytes),
      large.first};
  *this = Value(branch);
  return branch;
}

Value::Type Value::type() const {
  if (is_number()) return Type::kNumber;
  if (on_heap()) return heap()->type();
  if (is_bool()) return Type::kBool;
  return is_null() ? Type::kNull : Type::kUndefined;
}

absl::Span<const Value> Value::items() const {
  if (!is_array()) return {};
  return container().children();
}

Value::Members Value::members() const {
  if (!is_object() || container().word.keys == nullptr) return {};
  return {container().word.keys->keys(), container().children().data()};
}

const Value* Value::Find(absl::string_view key) const {
  if (!is_object()) return nullptr;
  const std::optional<size_t> position = container().PositionOf(key);
  return position.has_value() ? &container().children()[*position] : nullptr;
}

void Value::Append(Value item) {
  const Weight weight(item);
  Container* array = Branch();
  if (array == nullptr ||
      !array->large()->shared->TryAppend(array->large()->first + array->size(), item, weight.bytes))
    array = Unshare().PushBack(std::move(item));
  bits_ = reinterpret_cast<uint64_t>(array);
  ++array->word.item_count;
  array->Gain(weight);
}

void Value::SetItem(size_t index, Value item) {
  UpdateItem(index, [&](Value& old) { old = std::move(item); });
}

void Value::EraseItem(size_t index) { Splice(index, 1, {}); }

void Value::Splice(size_t index, size_t count, absl::Span<const Value> inserted) {
  if (count == 0 && index == items().size()) {
    for (const Value& item : inserted) Append(item);
    return;
  }
  if (Container* branch = index == 0 && count == 1 && inserted.empty() ? Branch() : nullptr) {
    LargeChildren& large = *branch->large();
    const Weight weight(branch->children().front());
    if (large.shared->MayDrop(weight.bytes, large.bytes)) {
      large.Count(weight, -1);
      ++large.first;
      --branch->word.item_count;
      return branch->Summarize();
    }
  }
  Container& array = Unshare();
  array.EraseChildren(index, count);
  const size_t kept = array.word.item_count -= count;
  array.Summarize();
  for (const Value& item : inserted) Append(item);
  const absl::Span<Value> all = container().children();
  std::rotate(all.begin() + index, all.begin() + kept, all.end());
}

void Value::UpdateItem(size_t index, absl::FunctionRef<void(Value&)> update) {
  Unshare().Update(index, update);
}

void Value::Set(absl::string_view key, Value value) {
  UpdateMember(key, [&](Value& old) { old = std::move(value); });
}

void Value::UpdateMember(absl::string_view key, absl::FunctionRef<void(Value&)> update) {
  Container* object = &Unshare();
  if (const std::optional<size_t> position = object->PositionOf(key)) {
    return object->Update(*position, update);
  }
  Value child;
  update(child);
  const Weight weight(child);
  object = object->PushBack(std::move(child));
  bits_ = reinterpret_cast<uint64_t>(object);
  KeyList::Append(object->word.keys, key);
  object->Gain(weight, kHeaderBytes + key.size());
}

void Value::Erase(absl::string_view key) {
  if (Find(key) == nullptr) return;
  Container& object = Unshare();
  const size_t position = *object.PositionOf(key);
  if (object.is_large) object.large()->bytes -= kHeaderBytes + key.size();
  object.EraseChildren(position, 1);
  KeyList::Erase(object.word.keys, position);
  object.Summarize();
}

int Value::depth() const { return on_heap() ? heap()->depth : 0; }

size_t Value::byte_size() const {
  if (!on_heap()) return is_number() ? kNumberBytes : kKeywordBytes;
  return is_string() ? kHeaderBytes + string().size() : heap()->measure;
}

bool Value::HaveSameContent(const Value& a, const Value& b) {
  if (a.heap()->kind != b.heap()->kind) return false;
  if (a.is_string()) return a.string() == b.string();
  if (a.is_array()) return a.items() == b.items();
  return a.members().size() == b.members().size() &&
         std::ranges::all_of(a.members(), [&](const Value::Member& member) {
           const Value* other = b.Find(member.key.string());
           return other != nullptr && *other == member.value;
         });
}

absl::Status CheckValueLimits(int depth, size_t bytes) {
  if (depth > kMaxValueDepth) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a value is nested deeper than the limit of ", kMaxValueDepth, " levels"));
  }
  if (bytes > kMaxValueBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a value is larger than the limit of ", kMaxValueBytes, " bytes"));
  }
  return absl::OkStatus();
}

}  // namespace statehive
