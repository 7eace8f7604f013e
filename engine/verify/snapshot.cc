#include "engine/verify/snapshot.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/row/rare_fields.h"
#include "engine/step/family.h"
#include "engine/verify/model/plain_row.h"

namespace statehive::verify {
namespace {

template <typename Visit>
void ForEachMoment(Snapshot& snapshot, Visit visit) {
  const auto visit_if_set = [&](int& moment) {
    if (moment != kNone) visit(moment);
  };
  for (Instance& instance : snapshot.instances) {
    std::ranges::for_each(instance.deadlines, visit_if_set);
    visit_if_set(instance.tick_moment);
    visit_if_set(instance.pause_moment);
  }
  for (Letter& letter : snapshot.letters) visit_if_set(letter.moment);
  for (Obligation& obligation : snapshot.obligations) visit_if_set(obligation.moment);
}

// The ids of the setup are written as numbers.
void WriteId(const Model& model, absl::string_view id, BitWriter& out) {
  const std::vector<SetupStep>& setup = model.problem.setup;
  const auto known = std::ranges::find(setup, id, &SetupStep::id);
  out.Number(known - setup.begin());
  if (known == setup.end()) out.Text(id);
}

std::string ReadId(const Model& model, BitReader& in) {
  const size_t number = in.Number();
  return number < model.problem.setup.size() ? model.problem.setup[number].id : in.Text();
}

int ReadMoment(BitReader& in) { return in.Flag() ? 0 : kNone; }

void WriteLetters(const Model& model, const std::vector<Letter>& letters, BitWriter& out) {
  out.Number(letters.size());
  for (const Letter& letter : letters) {
    WriteId(model, letter.sender, out);
    WriteId(model, letter.message.to.string(), out);
    out.Text(letter.message.name.string());
    out.Data(letter.message.data);
    out.Flag(letter.is_return);
    out.Flag(letter.moment != kNone);
  }
}

void ReadLetters(const Model& model, BitReader& in, std::vector<Letter>& letters) {
  letters.resize(in.Number());
  for (Letter& letter : letters) {
    letter.sender = ReadId(model, in);
    letter.message.to = Value::String(ReadId(model, in));
    letter.message.name = Value::String(in.Text());
    letter.message.data = in.Data();
    letter.is_return = in.Flag();
    letter.moment = ReadMoment(in);
  }
}

bool HasOnlyARow(const Instance& instance) {
  return !instance.is_awake && instance.deadlines.empty() && instance.mailbox.empty();
}

}  // namespace

int Snapshot::Find(absl::string_view id) const {
  const auto found = std::ranges::find(instances, id, &Instance::id);
  return found == instances.end() ? kNone : static_cast<int>(found - instances.begin());
}

void RenumberMoments(Snapshot& snapshot) {
  absl::InlinedVector<int, 16> kept{Zone::kNow};
  ForEachMoment(snapshot, [&](int& moment) {
    kept.push_back(std::exchange(moment, static_cast<int>(kept.size())));
  });
  snapshot.zone.Keep(kept);
}

// Tokens are only ever compared with others of the same child. See engine/step/family.h.
void RenumberTokens(Snapshot& snapshot) {
  std::map<std::string, std::vector<int64_t>> tokens_by_child;
  const auto renumbered = [&](absl::string_view child, int64_t token) {
    if (token == 0) return token;
    std::vector<int64_t>& tokens = tokens_by_child[std::string(child)];
    if (std::ranges::count(tokens, token) == 0) tokens.push_back(token);
    return kFirstPlainId + (std::ranges::find(tokens, token) - tokens.begin());
  };
  const auto renumber_letter = [&](Letter& letter) {
    std::optional<FamilyMessage> family = FamilyMessage::Of(letter.message);
    if (!family.has_value()) return;
    const absl::string_view receiver = letter.message.to.string();
    family->token = renumbered(family->is_for_parent() ? letter.sender : receiver, family->token);
    letter.message = family->To(letter.message.to, letter.message.name);
  };
  for (Instance& instance : snapshot.instances) {
    const MutableRow row = instance.row.row();
    Value link = GetRareField(row, RareField::kParent);
    if (link.is_array()) {
      const int64_t token = renumbered(instance.id, static_cast<int64_t>(link.items()[1].number()));
      link.SetItem(1, Value::Number(static_cast<double>(token)));
    }
    Value notes = GetRareField(row, RareField::kChildren);
    for (const auto& [child, note] : GetRareField(row, RareField::kChildren).members()) {
      const auto bits = static_cast<int64_t>(note.number());
      const int64_t token = renumbered(child.string(), bits / 4);
      notes.Set(child.string(), Value::Number(static_cast<double>(4 * token + bits % 4)));
    }
    SetRareField(row.values()[Layout::kRareFieldsSlot], RareField::kParent, std::move(link));
    SetRareField(row.values()[Layout::kRareFieldsSlot], RareField::kChildren, std::move(notes));
    std::ranges::for_each(instance.mailbox, renumber_letter);
  }
  std::ranges::for_each(snapshot.letters, renumber_letter);
}

void WriteSnapshot(const Model& model, const Snapshot& snapshot, BitWriter& out) {
  const std::vector<Instance>& instances = snapshot.instances;
  out.Clear();
  out.Number(snapshot.setup_left);
  // Most searches have one instance, and then little more than its row need be written.
  const bool is_lone = model.roles.size() == 1 && instances.size() == 1 &&
                       snapshot.letters.empty() && snapshot.obligations.empty() &&
                       instances.front().id == model.problem.setup.front().id;
  out.Flag(is_lone);
  if (!is_lone) out.Number(instances.size());
  for (const Instance& instance : instances) {
    if (!is_lone) {
      WriteId(model, instance.id, out);
      out.Number(instance.role);
    }
    model.roles[instance.role].codec.Write(instance.row.view(), out);
    out.Flag(HasOnlyARow(instance));
    if (HasOnlyARow(instance)) continue;
    out.Flag(instance.is_awake);
    out.Flag(instance.tick_moment != kNone);
    out.Flag(instance.pause_moment != kNone);
    out.Number(instance.deadlines.size());
    WriteLetters(model, instance.mailbox, out);
  }
  if (is_lone) return;
  WriteLetters(model, snapshot.letters, out);
  out.Number(snapshot.obligations.size());
  for (const Obligation& obligation : snapshot.obligations) {
    out.Number(obligation.rule);
    WriteId(model, obligation.id, out);
  }
}

void ReadSnapshot(const Model& model, absl::string_view key, absl::string_view zone,
                  Snapshot& snapshot) {
  BitReader in(key);
  snapshot.setup_left = in.Count();
  const bool is_lone = in.Flag();
  snapshot.instances.resize(is_lone ? 1 : in.Number());
  for (Instance& instance : snapshot.instances) {
    if (is_lone) {
      instance.id = model.problem.setup.front().id;
    } else {
      instance.id = ReadId(model, in);
    }
    instance.role = is_lone ? 0 : in.Count();
    const Role& role = model.roles[instance.role];
    role.codec.Read(in, instance.row.For(role.machine->layout()));
    const bool has_more = !in.Flag();
    instance.is_awake = has_more && in.Flag();
    instance.tick_moment = has_more ? ReadMoment(in) : kNone;
    instance.pause_moment = has_more ? ReadMoment(in) : kNone;
    instance.deadlines.assign(has_more ? in.Number() : 0, 0);
    instance.mailbox.clear();
    if (has_more) ReadLetters(model, in, instance.mailbox);
  }
  snapshot.letters.clear();
  if (!is_lone) ReadLetters(model, in, snapshot.letters);
  snapshot.obligations.resize(is_lone ? 0 : in.Number());
  for (Obligation& obligation : snapshot.obligations)
    obligation = {in.Count(), ReadId(model, in), 0};
  int moments = 1;
  ForEachMoment(snapshot, [&](int& moment) { moment = moments++; });
  snapshot.zone.Read(zone, moments);
}

}  // namespace statehive::verify
