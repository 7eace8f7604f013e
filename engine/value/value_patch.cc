#include "engine/value/value_patch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "engine/base/text.h"
#include "engine/value/bytes.h"
#include "engine/value/value.h"

namespace statehive {
namespace {

// These follow the tags of value_codec.h, and are stored.
enum PatchTag : uint8_t { kSame = 10, kArrayPatch = 11, kObjectPatch = 12, kStringPatch = 13 };
enum PatchOp : uint8_t { kEnd = 0, kChange = 1, kSplice = 2, kErase = 3, kInsert = 4 };

// Moving a container's children takes time with its size, so a patch does it only this often.
constexpr int kMaxMoves = 256;
constexpr int kMaxPatchedDepth = kMaxValueDepth + 6;

using Items = absl::Span<const Value>;

bool StartAlike(Items a, Items b) {
  constexpr size_t kItemsCompared = 3;
  const size_t count = std::min({a.size(), b.size(), kItemsCompared});
  return count > 0 && std::ranges::equal(a.first(count), b.first(count), AreIdentical);
}

// How many items to remove or to insert at the front of `old_items`, so that the two go on alike.
std::optional<std::pair<size_t, size_t>> Realign(Items old_items, Items new_items) {
  constexpr size_t kFarthest = 64;
  for (size_t count = 1; count <= kFarthest; ++count) {
    if (count < old_items.size() && StartAlike(old_items.subspan(count), new_items))
      return {{count, 0}};
    if (count < new_items.size() && StartAlike(old_items, new_items.subspan(count)))
      return {{0, count}};
  }
  return std::nullopt;
}

size_t CountAlike(Items a, Items b) {
  const size_t most = std::min(a.size(), b.size());
  if (a.data() == b.data()) return most;
  size_t count = 0;
  while (count < most && (a[count].bits() == b[count].bits() || AreIdentical(a[count], b[count])))
    ++count;
  return count;
}

// This and the next two give false, having stopped, once the whole value would be about as short.
bool WriteArrayPatch(ByteWriter& out, Items old_items, Items new_items, size_t limit) {
  out.Byte(kArrayPatch);
  for (int searches_left = kMaxMoves / 4; out.size() <= limit;) {
    const size_t kept = CountAlike(old_items, new_items);
    old_items.remove_prefix(kept);
    new_items.remove_prefix(kept);
    while (!old_items.empty() && !new_items.empty() &&
           AreIdentical(old_items.back(), new_items.back())) {
      old_items.remove_suffix(1);
      new_items.remove_suffix(1);
    }
    if (old_items.empty() && new_items.empty()) {
      out.Byte(kEnd);
      return true;
    }
    std::optional<std::pair<size_t, size_t>> splice;
    if (old_items.empty() || new_items.empty()) {
      splice = {old_items.size(), new_items.size()};
    } else if (searches_left-- > 0) {
      splice = Realign(old_items, new_items);
    }
    out.Byte(splice.has_value() ? kSplice : kChange);
    out.Varint(kept);
    const auto [removed, inserted] = splice.value_or(std::pair(1, 1));
    if (splice.has_value()) {
      out.Varint(removed);
      out.Varint(inserted);
      for (const Value& item : new_items.first(inserted)) out.Data(item);
    } else {
      WritePatch(out, old_items.front(), new_items.front());
    }
    old_items.remove_prefix(removed);
    new_items.remove_prefix(inserted);
  }
  return false;
}

bool WriteObjectPatch(ByteWriter& out, const Value& base, const Value& value, size_t limit) {
  out.Byte(kObjectPatch);
  const Value::Members old_members = base.members();
  const Value::Members new_members = value.members();
  size_t old_at = 0;
  size_t new_at = 0;
  for (int moves_left = kMaxMoves; old_at < old_members.size() || new_at < new_members.size();) {
    const bool has_old = old_at < old_members.size();
    const bool has_new = new_at < new_members.size();
    if (has_old && has_new && old_members[old_at].key == new_members[new_at].key) {
      const Value& before = old_members[old_at++].value;
      const Value::Member after = new_members[new_at++];
      if (before.bits() == after.value.bits() || AreIdentical(before, after.value)) continue;
      out.Byte(kChange);
      out.Text(after.key.string());
      WritePatch(out, before, after.value);
    } else if (!has_old || (has_new && base.Find(new_members[new_at].key.string()) == nullptr)) {
      out.Byte(kInsert);
      out.Text(new_members[new_at].key.string());
      out.Varint(new_at);
      out.Data(new_members[new_at++].value);
      if (has_old) moves_left -= kMaxMoves / 16;  // That builds the object again.
    } else {
      out.Byte(kErase);
      out.Text(old_members[old_at++].key.string());
      --moves_left;
    }
    if (out.size() > limit || moves_left < 0) return false;
  }
  out.Byte(kEnd);
  return true;
}

bool WriteStringPatch(ByteWriter& out, absl::string_view old_text, absl::string_view new_text,
                      size_t limit) {
  const size_t head = std::ranges::mismatch(old_text, new_text).in1 - old_text.begin();
  old_text.remove_prefix(head);
  new_text.remove_prefix(head);
  const size_t tail =
      std::mismatch(old_text.rbegin(), old_text.rend(), new_text.rbegin(), new_text.rend()).first -
      old_text.rbegin();
  new_text.remove_suffix(tail);
  if (out.size() + new_text.size() > limit) return false;
  out.Byte(kStringPatch);
  out.Varint(head);
  out.Varint(tail);
  out.Text(new_text);
  return true;
}

void ApplyArrayPatch(ByteReader& in, Value& array) {
  size_t at = 0;
  for (uint8_t op = in.Byte(); op != kEnd; op = in.Byte()) {
    at += in.Below(array.items().size() - at + 1);
    if (op == kChange && at < array.items().size()) {
      array.UpdateItem(at++, [&](Value& item) { ApplyPatch(in, item); });
    } else if (op == kSplice) {
      const int removed = in.Below(array.items().size() - at + 1);
      std::vector<Value> inserted(in.Count());
      for (Value& item : inserted) item = in.Data();
      array.Splice(at, removed, inserted);
      at += inserted.size();
    } else {
      in.Reject();
    }
  }
}

void InsertMember(Value& object, size_t position, absl::string_view key, const Value& member) {
  if (position >= object.members().size()) return object.Set(key, member);
  Value built = Value::Object();
  for (const auto& [name, value] : object.members()) {
    if (position-- == 0) built.Set(key, member);
    built.Set(name.string(), value);
  }
  object = std::move(built);
}

// Members are found by name, since a step that only reorders them is no change and has no record.
void ApplyObjectPatch(ByteReader& in, Value& object) {
  for (uint8_t op = in.Byte(); op != kEnd; op = in.Byte()) {
    const absl::string_view key = in.Text();
    const bool exists = object.Find(key) != nullptr;
    if (op == kChange && exists) {
      object.UpdateMember(key, [&](Value& member) { ApplyPatch(in, member); });
    } else if (op == kErase && exists) {
      object.Erase(key);
    } else if (op == kInsert && !exists && IsValidUtf8(key)) {
      const size_t position = in.Varint();
      InsertMember(object, position, key, in.Data());
    } else {
      in.Reject();
    }
  }
}

void ApplyStringPatch(ByteReader& in, Value& value) {
  const absl::string_view old_text = value.string();
  const size_t head = in.Below(old_text.size() + 1);
  const size_t tail = in.Below(old_text.size() - head + 1);
  const std::string text =
      absl::StrCat(old_text.substr(0, head), in.Text(), old_text.substr(old_text.size() - tail));
  if (!IsValidUtf8(text)) return in.Reject();
  value = Value::String(text);
}

}  // namespace

bool AreIdentical(const Value& a, const Value& b) {
  if (a.bits() == b.bits()) return true;
  if (!a.on_heap() || a.type() != b.type() || a.byte_size() != b.byte_size()) return false;
  if (a.is_string()) return a.string() == b.string();
  return std::ranges::equal(a.items(), b.items(), AreIdentical) &&
         std::ranges::equal(a.members(), b.members(), [](Value::Member x, Value::Member y) {
           return x.key == y.key && AreIdentical(x.value, y.value);
         });
}

void WritePatch(ByteWriter& out, const Value& base, const Value& value) {
  if (!IsWorthPatching(value) || base.type() != value.type()) return out.Data(value);
  if (base.bits() == value.bits()) return out.Byte(kSame);
  const size_t start = out.size();
  const size_t limit = start + value.byte_size() / 2;
  const bool is_short =
      value.is_string()  ? WriteStringPatch(out, base.string(), value.string(), limit)
      : value.is_array() ? WriteArrayPatch(out, base.items(), value.items(), limit)
                         : WriteObjectPatch(out, base, value, limit);
  if (is_short) return;
  out.Keep(out.view().data() + start);
  out.Data(value);
}

void ApplyPatch(ByteReader& in, Value& value) {
  if (!StartsWithPatch(in)) {
    value = in.Data();
    return;
  }
  const uint8_t tag = in.Byte();
  if (tag == kArrayPatch && value.is_array()) {
    ApplyArrayPatch(in, value);
  } else if (tag == kObjectPatch && value.is_object()) {
    ApplyObjectPatch(in, value);
  } else if (tag == kStringPatch && value.is_string()) {
    ApplyStringPatch(in, value);
  } else if (tag != kSame || !value.on_heap()) {
    in.Reject();
  }
  if (value.depth() > kMaxPatchedDepth) in.Reject();
}

bool StartsWithPatch(const ByteReader& in) {
  return !in.empty() && static_cast<uint8_t>(in.rest().front()) >= kSame;
}

}  // namespace statehive
