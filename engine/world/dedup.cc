#include "engine/world/dedup.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"
#include "engine/instances/id_index.h"
#include "engine/instances/options.h"

namespace statehive {
namespace {

// Overhead per entry. For a request: its header, its place in two containers, and the allocator's.
constexpr int64_t kBytesOfAnyRequest = 56;
constexpr int64_t kBytesOfAnyAnswer = 96;
constexpr uint8_t kResultHasDetails = 8;
constexpr uint8_t kResultHasChanges = 16;

bool HasRoom(Partition& partition, int64_t owned, int64_t used) {
  const WorldOptions& options = partition.options();
  return HasShareOfRoom(owned, used, static_cast<int64_t>(options.dedup_bytes / options.threads)) &&
         partition.memory().MayHoldMore(owned, kBytesOfAnyAnswer);
}

bool IsPastWindow(const Partition& partition, Micros time) {
  const Micros window = partition.options().dedup_window;
  return partition.now() - time > window && partition.clock().Age(time, partition.now()) > window;
}

absl::Status MemoryIsFull(absl::string_view advice) {
  return absl::ResourceExhaustedError(absl::StrCat(
      "the results remembered for retries have reached this definition's share of --dedup-memory; ",
      advice));
}

void WriteBatchRecord(ByteWriter& out, const BatchId& id, uint64_t fingerprint, Micros time,
                      absl::string_view results) {
  const size_t begin = BeginRecord(out, RecordKind::kBatch);
  out.Text(id.client);
  out.Varint(id.sequence);
  out.Varint(id.answered_through);
  out.Word(fingerprint);
  out.Word(time);
  out.Raw(results);
  EndRecord(out, begin);
}

// Appends to `out` the results of the shards that `is_wanted` accepts.
bool SiftResults(absl::string_view results, absl::FunctionRef<bool(int)> is_wanted,
                 ByteWriter& out) {
  ByteReader in(results);
  while (!in.empty()) {
    const absl::string_view from_here = in.rest();
    const int shard = in.Byte();
    in.Below(kMaxBatchCommands);
    ReadResult(in);
    if (in.ok() && is_wanted(shard))
      out.Raw(from_here.substr(0, from_here.size() - in.rest().size()));
  }
  return in.ok();
}

}  // namespace

void WriteResult(ByteWriter& out, const Result& result, bool to_remember) {
  const Result::Details* details = result.details.get();
  const bool has_changes = to_remember && details != nullptr && details->change_count > 0;
  absl::string_view records;
  if (details != nullptr && !has_changes) records = details->records;
  const bool has_details = details != nullptr && (!details->message.empty() || !records.empty());
  char* next = out.Room(1 + kMaxVarintBytes);
  *next++ = static_cast<char>(static_cast<uint8_t>(result.outcome) |
                              (has_details ? kResultHasDetails : 0) |
                              (has_changes ? kResultHasChanges : 0));
  out.Keep(PutVarint(next, result.revision));
  if (has_details) {
    out.Varint(static_cast<int>(details->code));
    out.Text(details->message);
    out.Text(records);
  }
  if (has_changes) {
    out.Varint(details->change_count);
    out.Varint(details->changes_from);
  }
}

Result ReadResult(ByteReader& in) {
  const uint8_t flags = in.Byte();
  Result result{.outcome = static_cast<Outcome>(flags & ~(kResultHasDetails | kResultHasChanges)),
                .duplicate = true,
                .revision = static_cast<int64_t>(in.Varint())};
  if ((flags & kResultHasDetails) != 0) {
    result.mutable_details() = {static_cast<absl::StatusCode>(in.Below(17)), std::string(in.Text()),
                                std::string(in.Text())};
  } else if (result.outcome != Outcome::kApplied) {
    in.Reject();
  }
  if ((flags & kResultHasChanges) != 0) {
    result.mutable_details().change_count = in.Below(INT32_MAX);
    result.details->changes_from = in.Varint();
  }
  return result;
}

bool RequestMemory::HasExpired(const Entry& entry) const {
  return IsPastWindow(partition_, entry.time());
}

bool RequestMemory::Recall(const Command& command, uint64_t id_hash, uint64_t salt,
                           Account& account, Result& result) {
  ByteWriter key;
  key.Text(command.id);
  key.Text(command.extras->request_id);
  if (const auto found = index_.find(key.view()); found != index_.end() && !HasExpired(**found)) {
    ByteReader in((*found)->body().substr(key.size() + sizeof(Micros)));
    if (in.Word() == FingerprintCommand(command, id_hash) + salt) {
      result = ReadResult(in);
    } else {
      result.Fail(absl::InvalidArgumentError(
          absl::StrCat("the request id ", Quote(command.extras->request_id),
                       " was given to a different command; give each command its own")));
    }
    return true;
  }
  if (HasRoom(partition_, account.request_bytes, bytes_)) return false;
  Expire();
  // Deleting is the way out of a full server, and an instance can be deleted only once.
  if (HasRoom(partition_, account.request_bytes, bytes_) ||
      (command.is_deletion() && &account != &partition_.no_account())) {
    return false;
  }
  result.Fail(MemoryIsFull("try again later, or send in bulk with a batch id"));
  return true;
}

void RequestMemory::Remember(const Command& command, uint64_t id_hash, uint64_t salt,
                             Account& account, const Result& result) {
  ByteWriter& records = partition_.records();
  const size_t record_start = records.size();
  const size_t begin = BeginRecord(records, RecordKind::kRequest);
  records.Text(command.id);
  records.Text(command.extras->request_id);
  records.Word(partition_.now());
  records.Word(FingerprintCommand(command, id_hash) + salt);
  WriteResult(records, result, /*to_remember=*/true);
  EndRecord(records, begin);
  ByteReader written(records.view().substr(record_start));
  Keep(id_hash, account, ReadRecord(written).body);
}

void RequestMemory::Keep(uint64_t id_hash, Account& account, absl::string_view body) {
  ByteReader in(body);
  in.Text();
  in.Text();
  auto* entry = new (::operator new(sizeof(Entry) + body.size()))
      Entry{&account, static_cast<uint32_t>(body.size()),
            static_cast<uint32_t>(body.size() - in.rest().size())};
  body.copy(reinterpret_cast<char*>(entry + 1), body.size());
  entries_by_shard_[partition_.ShardOf(id_hash).number()].emplace_back(entry);
  index_.erase(entry);  // One that has expired.
  index_.insert(entry);
  bytes_ += entry->size + kBytesOfAnyRequest;
  account.request_bytes += entry->size + kBytesOfAnyRequest;
}

void RequestMemory::ForgetOldest(Entries& entries) {
  const Entry* entry = entries.front().get();
  if (const auto found = index_.find(entry); found != index_.end() && *found == entry)
    index_.erase(found);
  bytes_ -= entry->size + kBytesOfAnyRequest;
  entry->account->request_bytes -= entry->size + kBytesOfAnyRequest;
  Check(entry->account->request_bytes >= 0, "an account forgets only the requests that it has");
  entries.pop_front();
  ++entries.forgotten;
}

void RequestMemory::Expire() {
  for (auto& [shard, entries] : entries_by_shard_) {
    while (!entries.empty() && HasExpired(*entries.front())) ForgetOldest(entries);
  }
}

void RequestMemory::Forget(int shard) {
  for (Entries& entries = entries_by_shard_[shard]; !entries.empty();) ForgetOldest(entries);
  if (index_.empty()) index_ = {};
}

bool RequestMemory::Restore(uint64_t id_hash, const Record& record) {
  ByteReader in(record.body);
  const absl::string_view id = in.Text();
  in.Text();
  const auto time = static_cast<Micros>(in.Word());
  in.Word();
  ReadResult(in);
  if (!in.ok()) return false;
  // Expire entries during the replay: the records may reach back far beyond the window, and hold
  // more than fits in memory.
  Entries& entries = entries_by_shard_[partition_.ShardOf(id_hash).number()];
  const Micros window = partition_.options().dedup_window;
  while (!entries.empty() && partition_.clock().Age(entries.front()->time(), time) > window) {
    ForgetOldest(entries);
  }
  Keep(id_hash, partition_.AccountOfInstance(id_hash, id), record.body);
  return true;
}

uint64_t RequestMemory::Write(int shard, uint64_t from, size_t max_bytes, ByteWriter& out) {
  const Entries& entries = entries_by_shard_[shard];
  size_t next = std::max(from, entries.forgotten) - entries.forgotten;
  for (; next < entries.size() && out.size() < max_bytes; ++next) {
    const size_t begin = BeginRecord(out, RecordKind::kRequest);
    out.Raw(entries[next]->body());
    EndRecord(out, begin);
  }
  return entries.forgotten + next;
}

void BatchMemory::Count(Account* account, int64_t bytes) {
  bytes_ += bytes;
  if (account != nullptr) account->batch_bytes += bytes;
}

void BatchMemory::ForgetOldest(Client& client) {
  const Answer& oldest = client.answers.begin()->second;
  Count(oldest.account, -std::ssize(oldest.results) - kBytesOfAnyAnswer);
  client.answers.erase(client.answers.begin());
}

void BatchMemory::NoteAnswered(Client& client, int64_t answered_through, Micros time) {
  client.last_seen = std::max(client.last_seen, time);
  client.answered_through = std::max(client.answered_through, answered_through);
  while (!client.answers.empty() && client.answers.begin()->first <= client.answered_through) {
    ForgetOldest(client);
  }
}

absl::Status BatchMemory::CheckRoom(const BatchId& id, Account& account) {
  if (HasRoom(partition_, account.batch_bytes, bytes_)) return absl::OkStatus();
  // Expire visits every client, so a flood of refusals runs it at most once a second.
  if (partition_.now() >= next_expiry_) {
    next_expiry_ = partition_.now() + kSecond;
    Expire();
  }
  if (const auto client = clients_.find(id.client); client != clients_.end()) {
    NoteAnswered(client->second, id.answered_through, partition_.now());
    if (client->second.answers.contains(id.sequence)) return absl::OkStatus();
  }
  return HasRoom(partition_, account.batch_bytes, bytes_)
             ? absl::OkStatus()
             : MemoryIsFull("raise answered_through as answers come");
}

absl::Status BatchMemory::Recall(const BatchShare& share, Cursor& cursor) {
  const BatchId& id = *share.batch->id;
  const auto known = clients_.find(id.client);
  if (known != clients_.end()) NoteAnswered(known->second, id.answered_through, partition_.now());
  const int64_t answered =
      known == clients_.end() ? id.answered_through : known->second.answered_through;
  if (id.sequence <= answered) {
    return absl::FailedPreconditionError(
        absl::StrCat("batch ", id.sequence, " is not above this client's answered_through of ",
                     answered, "; give each new batch a higher sequence"));
  }
  if (known == clients_.end()) return absl::OkStatus();
  const auto found = known->second.answers.find(id.sequence);
  if (found == known->second.answers.end()) return absl::OkStatus();
  const Answer& answer = found->second;
  if (answer.fingerprint != share.fingerprint) {
    return absl::InvalidArgumentError(
        absl::StrCat("batch ", id.sequence,
                     " of this client held different commands; give each "
                     "new batch a higher sequence"));
  }
  const auto index_in_whole = [&](const RoutedCommand& routed) {
    return share.batch->IndexInWhole(routed.index);
  };
  const size_t seen = cursor.time == answer.time ? cursor.bytes : 0;
  for (ByteReader in(absl::string_view(answer.results).substr(seen)); !in.empty();) {
    in.Byte();
    const auto index = static_cast<uint32_t>(in.Varint());
    Result result = ReadResult(in);
    const auto* routed = std::ranges::lower_bound(share.routed, index, {}, index_in_whole);
    if (routed == share.routed.end() || index_in_whole(*routed) != index) continue;
    if (Result& own = share.results[routed - share.routed.begin()]; !own.settled)
      own = std::move(result);
  }
  cursor = {answer.time, answer.results.size()};
  return absl::OkStatus();
}

const BatchMemory::Answer* BatchMemory::Keep(const BatchId& id, uint64_t fingerprint, Micros time,
                                             Account* account, absl::string_view results) {
  const auto [entry, is_new_client] = clients_.try_emplace(id.client, Client{.account = account});
  if (is_new_client) Count(account, std::ssize(id.client) + kBytesOfAnyAnswer);
  Client& client = entry->second;
  NoteAnswered(client, id.answered_through, time);
  if (id.sequence <= client.answered_through || results.empty()) return nullptr;
  const auto [answer, is_new] =
      client.answers.try_emplace(id.sequence, Answer{fingerprint, time, account});
  absl::StrAppend(&answer->second.results, results);
  Count(answer->second.account, std::ssize(results) + (is_new ? kBytesOfAnyAnswer : 0));
  return &answer->second;
}

void BatchMemory::Remember(const BatchShare& share, absl::Span<const uint32_t> positions,
                           Account& account, Cursor& cursor) {
  scratch_.Clear();
  for (const uint32_t position : positions) {
    char* next = scratch_.Room(1 + kMaxVarintBytes);
    *next++ = static_cast<char>(ShardOfHash(share.routed[position].hash, partition_.shard_count()));
    scratch_.Keep(PutVarint(next, share.batch->IndexInWhole(share.routed[position].index)));
    WriteResult(scratch_, share.results[position], /*to_remember=*/true);
  }
  if (scratch_.size() == 0) return;
  const BatchId& id = *share.batch->id;
  WriteBatchRecord(partition_.records(), id, share.fingerprint, partition_.now(), scratch_.view());
  const Answer* answer = Keep(id, share.fingerprint, partition_.now(), &account, scratch_.view());
  Check(answer != nullptr, "a batch that was run has not been answered");
  cursor = {answer->time, answer->results.size()};
}

void BatchMemory::Expire() {
  absl::erase_if(clients_, [&](auto& entry) {
    Client& client = entry.second;
    while (!client.answers.empty() &&
           IsPastWindow(partition_, client.answers.begin()->second.time)) {
      ForgetOldest(client);
    }
    if (!IsPastWindow(partition_, client.last_seen) || !client.answers.empty()) return false;
    Count(client.account, -std::ssize(entry.first) - kBytesOfAnyAnswer);
    return true;
  });
}

void BatchMemory::Clear() { clients_ = {}; }

bool BatchMemory::Restore(const Record& record, absl::FunctionRef<bool(int shard)> is_wanted) {
  ByteReader in(record.body);
  const BatchId id{in.Text(), static_cast<int64_t>(in.Varint()), static_cast<int64_t>(in.Varint())};
  const uint64_t fingerprint = in.Word();
  const auto time = static_cast<Micros>(in.Word());
  scratch_.Clear();
  if (!in.ok() || !SiftResults(in.rest(), is_wanted, scratch_)) return false;
  Keep(id, fingerprint, time, /*account=*/nullptr, scratch_.view());
  return true;
}

void BatchMemory::WriteCheckpoint(int shard, ByteWriter& out) const {
  ByteWriter results;
  for (const auto& [name, client] : clients_) {
    // Keep `answered_through`: a stalled node may still forward a copy of an answered batch.
    WriteBatchRecord(out, {name, 0, client.answered_through}, 0, client.last_seen, "");
    for (const auto& [sequence, answer] : client.answers) {
      results.Clear();
      SiftResults(answer.results, [&](int other) { return other == shard; }, results);
      if (results.size() == 0) continue;
      WriteBatchRecord(out, {name, sequence, client.answered_through}, answer.fingerprint,
                       answer.time, results.view());
    }
  }
}

}  // namespace statehive
