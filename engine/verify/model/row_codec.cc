#include "engine/verify/model/row_codec.h"

#include <cmath>

#include "absl/container/inlined_vector.h"
#include "engine/value/value_codec.h"
#include "engine/verify/model/plain_row.h"

namespace statehive::verify {
namespace {

enum VariableTag : uint8_t { kAtDefault, kFalse, kTrue, kOtherValue };

// Objects are not compared, since that would overlook the order of their members.
bool IsAtDefault(const Value& value, const Value& initial) {
  return value.is_string() ? value == initial : !value.on_heap() && value.bits() == initial.bits();
}

}  // namespace

void BitWriter::Text(absl::string_view text) {
  Number(text.size());
  for (const char byte : text) Bits(static_cast<uint8_t>(byte), 8);
}

void BitWriter::Data(const Value& value) {
  const bool is_count = value.is_number() && !std::signbit(value.number()) &&
                        value.number() < 0x1p53 && value.number() == std::floor(value.number());
  Flag(is_count);
  if (is_count) return Number(static_cast<uint64_t>(value.number()));
  scratch_.clear();
  EncodeValue(value, scratch_);
  Text(scratch_);
}

uint64_t BitReader::Bits(int width) {
  uint64_t value = 0;
  for (int done = 0; done < width;) {
    const int skipped = static_cast<int>(position_ % 8);
    const int taken = std::min(8 - skipped, width - done);
    const uint64_t byte = static_cast<uint8_t>(bytes_[position_ / 8]);
    value |= (byte >> skipped & ((1U << taken) - 1)) << done;
    done += taken;
    position_ += taken;
  }
  return value;
}

uint64_t BitReader::Number() {
  if (!Flag()) return 0;
  const int width = static_cast<int>(Bits(6));
  return uint64_t{1} << width | Bits(width);
}

std::string BitReader::Text() {
  std::string text(Number(), '\0');
  for (char& byte : text) byte = static_cast<char>(Bits(8));
  return text;
}

Value BitReader::Data() {
  if (Flag()) return Value::Number(static_cast<double>(Number()));
  const std::string bytes = Text();
  absl::string_view rest = bytes;
  Value value;
  DecodeValue(rest, value);
  return value;
}

RowCodec::RowCodec(const Machine& machine)
    : parts_(machine.parts()),
      fields_(machine.layout().states.size()),
      children_(fields_.size()),
      first_slot_word_(machine.layout().engine_word) {
  const std::vector<Layout::State>& states = parts_.layout.states;
  std::vector<int> widths(states.size());
  for (size_t state = kRoot + 1; state < states.size(); ++state) {
    const int parent = states[state].parent;
    children_[parent].push_back(static_cast<int>(state));
    const uint64_t count = fields_[state].value = children_[parent].size();
    widths[parent] = static_cast<int>(states[parent].parallel ? count : std::bit_width(count));
    first_slot_word_ = std::max(first_slot_word_, states[state].entered_word + 1);
  }
  // The first bit is the root's.
  const std::vector<int> starts = parts_.layout.ShareAmongStates(widths);
  state_bits_ = 1 + starts.back();
  for (size_t state = kRoot + 1; state < states.size(); ++state) {
    const int parent = states[state].parent;
    Field& field = fields_[state];
    field = states[parent].parallel ? Field{starts[parent] + static_cast<int>(field.value)}
                                    : Field{1 + starts[parent], widths[parent], field.value};
  }
}

void RowCodec::Write(RowView row, BitWriter& out) const {
  const Layout& layout = parts_.layout;
  out.Bits(static_cast<uint64_t>(row.status()), 3);
  if (state_bits_ <= 64) {
    uint64_t bits = 0;
    row.ForEachActive([&](int state) { bits |= fields_[state].value << fields_[state].offset; });
    out.Bits(bits, state_bits_);
  } else {
    std::vector<uint64_t> bits(state_bits_ / 64 + 2);
    row.ForEachActive([&](int state) {
      const Field& field = fields_[state];
      bits[field.offset / 64] |= field.value << (field.offset % 64);
      bits[field.offset / 64 + 1] |= field.value >> 1 >> (63 - field.offset % 64);
    });
    for (int at = 0; at < state_bits_; at += 64)
      out.Bits(bits[at / 64], std::min(64, state_bits_ - at));
  }
  for (int tag = 0; tag < layout.tags.size(); ++tag) out.Number(row.added_stacks(tag));
  for (int position = 0; position < layout.timer_capacity; ++position) {
    const ArmedTimer armed = row.armed(position);
    out.Number(armed.timer + 1);
    if (armed.timer == kNone) break;
    out.Number(armed.deadline - kFirstRank);
  }
  for (int word = first_slot_word_; word < layout.values_word; ++word)
    out.Number(row.words()[word]);
  for (int slot = 0, count = layout.variables.size(); slot < count; ++slot) {
    const Value& value = row.variable(slot);
    if (value.is_bool()) {
      out.Bits(value.boolean() ? kTrue : kFalse, 2);
    } else if (IsAtDefault(value, parts_.defaults[slot])) {
      out.Bits(kAtDefault, 2);
    } else {
      out.Bits(kOtherValue, 2);
      out.Data(value);
    }
  }
}

void RowCodec::Activate(int state, const uint64_t* bits, MutableRow row) const {
  const auto read = [&](const Field& field) {
    const uint64_t* words = bits + field.offset / 64;
    const int shift = field.offset % 64;
    return (words[0] >> shift | words[1] << 1 << (63 - shift)) & ((uint64_t{1} << field.width) - 1);
  };
  for (row.SetActive(state, true); !children_[state].empty(); row.SetActive(state, true)) {
    const std::vector<int>& children = children_[state];
    if (parts_.layout.states[state].parallel) {
      for (const int child : children) {
        if (read(fields_[child]) != 0) Activate(child, bits, row);
      }
      return;
    }
    const uint64_t number = read(fields_[children.front()]);
    if (number == 0) return;
    state = children[number - 1];
  }
}

void RowCodec::Read(BitReader& in, MutableRow row) const {
  const Layout& layout = parts_.layout;
  std::fill_n(row.words(), layout.values_word, 0);
  row.set_status(static_cast<RunStatus>(in.Bits(3)));
  absl::InlinedVector<uint64_t, 4> bits(state_bits_ / 64 + 2);
  for (int at = 0; at < state_bits_; at += 64)
    bits[at / 64] = in.Bits(std::min(64, state_bits_ - at));
  if ((bits[0] & 1) != 0) Activate(kRoot, bits.data(), row);
  for (int tag = 0; tag < layout.tags.size(); ++tag) row.set_added_stacks(tag, in.Count());
  for (int position = 0; position < layout.timer_capacity; ++position) {
    const int timer = in.Count() - 1;
    if (timer == kNone) break;
    row.Arm(timer, kFirstRank + static_cast<Micros>(in.Number()));
  }
  for (int word = first_slot_word_; word < layout.values_word; ++word)
    row.words()[word] = in.Number();
  for (int slot = 0; slot < layout.variables.size(); ++slot) {
    const uint64_t tag = in.Bits(2);
    if (tag == kFalse || tag == kTrue) {
      row.values()[slot] = Value::Bool(tag == kTrue);
    } else {
      row.values()[slot] = tag == kAtDefault ? parts_.defaults[slot] : in.Data();
    }
  }
}

}  // namespace statehive::verify
