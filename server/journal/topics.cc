#include "server/journal/topics.h"

#include <algorithm>
#include <utility>

#include "engine/records/records.h"
#include "engine/row/rare_fields.h"

namespace statehive {
namespace {

constexpr size_t kMaxTopicBytes = 1 << 20;

}  // namespace

std::pair<Topics::ByName*, absl::string_view> Topics::PlaceOf(const Filter& filter) {
  if (!filter.ids.empty()) return {};
  if (!filter.id_prefix.empty()) return {&by_prefix_, filter.id_prefix};
  if (!filter.task.empty()) return {&by_task_, filter.task};
  if (!filter.definition.empty()) return {&by_definition_, filter.definition};
  return {};
}

Topic* Topics::Join(const Filter& filter) {
  const auto [by_name, name] = PlaceOf(filter);
  if (by_name == nullptr && filter.ids.empty()) return nullptr;
  std::unique_ptr<Topic>& topic = by_name == nullptr ? own_[&filter] : (*by_name)[name];
  if (topic == nullptr) topic = std::make_unique<Topic>();
  for (const std::string& id : filter.ids) by_id_[id].push_back(topic.get());
  if (by_name == &by_prefix_) ++watchers_by_prefix_length_[name.size()];
  ++topic->watchers;
  ++count_;
  return topic.get();
}

void Topics::Leave(const Filter& filter, Topic* topic) {
  if (topic == nullptr) return;
  --count_;
  for (const std::string& id : filter.ids) {
    const auto of_id = by_id_.find(id);
    std::erase(of_id->second, topic);
    if (of_id->second.empty()) by_id_.erase(of_id);
  }
  const auto [by_name, name] = PlaceOf(filter);
  if (by_name == &by_prefix_ && --watchers_by_prefix_length_[name.size()] == 0)
    watchers_by_prefix_length_.erase(name.size());
  if (--topic->watchers > 0) return;
  if (by_name == nullptr) {
    own_.erase(&filter);
  } else {
    by_name->erase(name);
  }
}

Topics::OfDefinition Topics::TopicsOf(const Definition* definition, const Catalog& catalog) const {
  OfDefinition found;
  if (definition == nullptr) {
    // The definition is unknown, so pass the change to all, and let each watcher decide.
    for (const auto& [name, topic] : by_definition_) found.always.push_back(topic.get());
    for (const auto& [name, topic] : by_task_) found.always.push_back(topic.get());
    return found;
  }
  if (const auto named = by_definition_.find(definition->name); named != by_definition_.end()) {
    found.always.push_back(named->second.get());
  }
  const auto add_tasks_of = [&](const Definition& version) {
    for (const auto& task : version.layout().tasks) {
      const auto named = by_task_.find(task.public_name);
      if (named == by_task_.end()) continue;
      const std::pair<absl::string_view, Topic*> watched(named->first, named->second.get());
      if (std::ranges::count(found.if_task_pending, watched) == 0)
        found.if_task_pending.push_back(watched);
    }
  };
  if (by_task_.empty()) return found;
  add_tasks_of(*definition);
  // A migration can end a task that only the old version has, which may be deleted by now.
  for (const DefinitionPtr& version : catalog.List(definition->name)) add_tasks_of(*version);
  for (const DefinitionPtr& version : catalog.ListRetired()) {
    if (version->name == definition->name) add_tasks_of(*version);
  }
  return found;
}

std::vector<const Topic*> Topics::Sort(absl::Span<const JournalEntry> entries,
                                       const Catalog& catalog, size_t bytes_for_each) {
  DefinitionCache definitions(catalog);
  std::vector<Topic*> with_news;
  absl::flat_hash_map<uint64_t, OfDefinition> of_definitions;
  StoredChange change;
  const auto sort_change = [&](const Record& record, Position position, absl::string_view bytes) {
    const auto add_to = [&](Topic* topic) {
      if (topic->changes.size() > std::min(kMaxTopicBytes, bytes_for_each * topic->watchers))
        topic->Clear();
      char varint[kMaxVarintBytes];
      topic->changes.append(varint, PutVarint(varint, position)).append(bytes.data(), bytes.size());
      if (!std::exchange(topic->has_news, true)) with_news.push_back(topic);
    };
    ByteReader head(record.body);
    const absl::string_view id = head.Text();
    if (!by_id_.empty()) {
      if (const auto found = by_id_.find(id); found != by_id_.end())
        std::ranges::for_each(found->second, add_to);
    }
    for (const auto& [length, watchers] : watchers_by_prefix_length_) {
      if (length > id.size()) break;
      if (const auto found = by_prefix_.find(id.substr(0, length)); found != by_prefix_.end())
        add_to(found->second.get());
    }
    if (by_definition_.empty() && by_task_.empty()) return;
    const auto topics_of = [&](uint64_t definition_id) -> const OfDefinition& {
      const auto [known, is_new] = of_definitions.try_emplace(definition_id);
      if (is_new) known->second = TopicsOf(definitions.Find(definition_id).get(), catalog);
      return known->second;
    };
    const OfDefinition& topics = topics_of(head.Varint());
    std::ranges::for_each(topics.always, add_to);
    if (topics.if_task_pending.empty()) return;
    // An edit may not show the pending tasks, so each watcher decides.
    const bool is_readable =
        !record.is_edit && change.ReadState(record, definitions) && change.ReadStep(definitions);
    for (const auto& [task, topic] : topics.if_task_pending) {
      if (!is_readable || HasPendingTask(change.after().row, task) ||
          HasPendingTask(change.before().row, task))
        add_to(topic);
    }
  };
  for (const JournalEntry& entry : entries) {
    for (ByteReader in = RecordsOf(entry); !in.empty();) {
      const absl::string_view from_here = in.rest();
      const Record record = ReadRecord(in);
      if (!record.is_change()) continue;
      sort_change(record, entry.end() - from_here.size(),
                  from_here.substr(0, from_here.size() - in.rest().size()));
    }
  }
  for (Topic* topic : with_news) topic->has_news = false;
  return {with_news.begin(), with_news.end()};
}

}  // namespace statehive
