#include "engine/records/definition.h"

#include <algorithm>
#include <climits>

#include "engine/value/bytes.h"
#include "engine/value/value_patch.h"

namespace statehive {
namespace {

void WriteSymbols(ByteWriter& out, const SymbolTable& symbols) {
  out.Varint(symbols.size());
  for (const std::string& name : symbols.names()) out.Text(name);
}

void ReadSymbols(ByteReader& in, SymbolTable& symbols) {
  const int count = in.Count();
  for (int number = 0; number < count; ++number) {
    if (symbols.Add(in.Text()) != number) in.Reject();
  }
}

void WriteFiles(ByteWriter& out, const std::vector<SourceFile>& files) {
  out.Varint(files.size());
  for (const SourceFile& file : files) {
    out.Text(file.path);
    out.Text(file.bytes);
  }
}

std::vector<SourceFile> ReadFiles(ByteReader& in) {
  std::vector<SourceFile> files(in.Count());
  for (SourceFile& file : files) file = {std::string(in.Text()), std::string(in.Text())};
  return files;
}

void ReadStates(ByteReader& in, Layout& layout) {
  for (int state = 0; state < layout.paths.size() && in.ok(); ++state) {
    Layout::State& entry = layout.states.emplace_back();
    entry.parent = in.Index(state);
    // In document order, a state's parent is the state before it or an ancestor of that.
    if (state != kRoot && (entry.parent == kNone || layout.states[entry.parent].end != state)) {
      in.Reject();
    }
    entry.entered_word = in.Below(INT_MAX);
    entry.parallel = in.Byte() != 0;
    entry.accepting = in.Byte() != 0;
    entry.tags.resize(in.Count());
    for (int& tag : entry.tags) tag = in.Below(layout.tags.size());
    for (int above = state; above != kNone; above = layout.states[above].parent) {
      layout.states[above].end = state + 1;
    }
  }
}

// Whether every offset lies in the row, so that a damaged layout cannot lead outside it.
bool FitsItsRow(const Layout& layout) {
  const auto in_engine_words = [&](int64_t word, int count) {
    return word >= layout.engine_word && word + count <= layout.values_word;
  };
  return !layout.states.empty() && layout.hidden_slot >= 1 &&
         layout.hidden_slot <= layout.transient_slot && layout.engine_word <= layout.values_word &&
         std::all_of(
             layout.states.begin() + 1, layout.states.end(),
             [&](const Layout::State& state) { return in_engine_words(state.entered_word, 1); }) &&
         std::ranges::all_of(layout.slots, [&](const Layout::Slot& slot) {
           if (slot.kind == Layout::Slot::Kind::kByte) return in_engine_words(slot.offset / 8, 1);
           return (slot.kind == Layout::Slot::Kind::kWord || slot.state != kRoot) &&
                  in_engine_words(slot.offset, layout.SlotWords(slot));
         });
}

Layout ReadLayout(ByteReader& in) {
  constexpr int kMaxWords = 1 << 20;
  Layout layout;
  for (SymbolTable* symbols :
       {&layout.paths, &layout.variables, &layout.events, &layout.actions, &layout.tags}) {
    ReadSymbols(in, *symbols);
  }
  ReadStates(in, layout);
  const size_t states = layout.states.size();
  layout.tasks.resize(in.Count());
  for (Layout::Task& task : layout.tasks) {
    task = {in.Below(states), std::string(in.Text()), std::string(in.Text())};
  }
  layout.timers.resize(in.Count());
  for (Layout::Timer& timer : layout.timers) {
    timer = {in.Below(states), std::string(in.Text()),
             static_cast<Layout::Timer::Kind>(in.Below(Layout::Timer::kKindCount)),
             in.Index(layout.tasks.size())};
  }
  layout.slots.resize(in.Count());
  for (Layout::Slot& slot : layout.slots) {
    slot = {in.Below(states), std::string(in.Text()), static_cast<Layout::Slot::Kind>(in.Below(3)),
            in.Byte() != 0, in.Below(INT_MAX)};
  }
  layout.hidden_slot = in.Below(layout.variables.size() + 1);
  layout.transient_slot = in.Below(layout.variables.size() + 1);
  layout.timer_capacity = in.Below(kMaxWords);
  layout.values_word = in.Below(kMaxWords);
  if (in.ok()) layout.ArrangeVisiblePart();
  layout.row_words = layout.values_word + layout.variables.size();
  if (in.ok() && !FitsItsRow(layout)) in.Reject();
  return layout;
}

}  // namespace

std::string EncodeLayout(const Layout& layout) {
  ByteWriter out;
  for (const SymbolTable* symbols :
       {&layout.paths, &layout.variables, &layout.events, &layout.actions, &layout.tags}) {
    WriteSymbols(out, *symbols);
  }
  for (const Layout::State& state : layout.states) {
    out.Index(state.parent);
    out.Varint(state.entered_word);
    out.Byte(state.parallel ? 1 : 0);
    out.Byte(state.accepting ? 1 : 0);
    out.Varint(state.tags.size());
    for (const int tag : state.tags) out.Varint(tag);
  }
  out.Varint(layout.tasks.size());
  for (const Layout::Task& task : layout.tasks) {
    out.Varint(task.state);
    out.Text(task.name);
    out.Text(task.public_name);
  }
  out.Varint(layout.timers.size());
  for (const Layout::Timer& timer : layout.timers) {
    out.Varint(timer.state);
    out.Text(timer.name);
    out.Varint(static_cast<int>(timer.kind));
    out.Index(timer.task);
  }
  out.Varint(layout.slots.size());
  for (const Layout::Slot& slot : layout.slots) {
    out.Varint(slot.state);
    out.Text(slot.name);
    out.Varint(static_cast<int>(slot.kind));
    out.Byte(slot.lasting ? 1 : 0);
    out.Varint(slot.offset);
  }
  for (const int number :
       {layout.hidden_slot, layout.transient_slot, layout.timer_capacity, layout.values_word}) {
    out.Varint(number);
  }
  return out.ToString();
}

std::vector<Value> LargeDefaultsOf(const Machine& machine) {
  std::vector<Value> large;
  for (int slot = 0; slot < machine.layout().transient_slot; ++slot) {
    if (!IsWorthPatching(machine.parts().defaults[slot])) continue;
    large.resize(machine.layout().transient_slot);
    large[slot] = machine.parts().defaults[slot];
  }
  return large;
}

std::string EncodeDefinition(const Definition& definition) {
  ByteWriter out;
  out.Varint(definition.id);
  out.Text(definition.name);
  if (definition.author_scope != nullptr) {
    out.Byte(0);  // No version has this number.
    WriteScope(out, definition.author_scope.get());
  }
  out.Varint(definition.version);
  WriteFiles(out, definition.source.files);
  WriteFiles(out, definition.source.with_files);
  if (!definition.forgotten()) out.Raw(EncodeLayout(definition.layout()));
  for (const Value& value : definition.large_defaults) out.Data(value);
  return out.ToString();
}

std::optional<Definition> DecodeDefinition(absl::string_view bytes) {
  ByteReader in(bytes);
  Definition definition{.id = static_cast<uint32_t>(in.Below(INT_MAX)),
                        .name = std::string(in.Text()),
                        .version = in.Below(INT_MAX)};
  if (definition.version == 0) {
    definition.author_scope = ReadScope(in);
    definition.version = in.Below(INT_MAX);
  }
  definition.source = {ReadFiles(in), ReadFiles(in)};
  if (!in.empty() || !definition.source.files.empty()) definition.stored_layout = ReadLayout(in);
  if (!in.empty()) definition.large_defaults.resize(definition.stored_layout.transient_slot);
  for (Value& value : definition.large_defaults) value = in.Data();
  if (!in.ok() || !in.empty()) return std::nullopt;
  return definition;
}

}  // namespace statehive
