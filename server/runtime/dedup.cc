#include "server/runtime/dedup.h"

#include <xxhash.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/expr/text.h"
#include "server/runtime/id_index.h"
#include "server/runtime/options.h"

namespace statehive {
namespace {

constexpr size_t kBytesOfAnyEntry = 96;
constexpr uint8_t kResultHasDetails = 8;

absl::Status MemoryIsFull(absl::string_view advice) {
  return absl::ResourceExhaustedError(absl::StrCat(
      "the results remembered for retries have reached the limit of --dedup-memory; ", advice));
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

void WriteResult(ByteWriter& out, const Result& result) {
  const Result::Details* details = result.details.get();
  const bool has_details =
      details != nullptr && (!details->message.empty() || !details->records.empty());
  char* next = out.Room(1 + kMaxVarintBytes);
  *next++ = static_cast<char>(static_cast<uint8_t>(result.outcome) |
                              (has_details ? kResultHasDetails : 0));
  out.Keep(PutVarint(next, result.revision));
  if (!has_details) return;
  out.Varint(static_cast<int>(details->code));
  out.Text(details->message);
  out.Text(details->records);
}

Result ReadResult(ByteReader& in) {
  const uint8_t flags = in.Byte();
  Result result{.outcome = static_cast<Outcome>(flags & ~kResultHasDetails),
                .duplicate = true,
                .revision = static_cast<int64_t>(in.Varint())};
  if ((flags & kResultHasDetails) != 0) {
    result.mutable_details() = {static_cast<absl::StatusCode>(in.Below(17)), std::string(in.Text()),
                                std::string(in.Text())};
  } else if (result.outcome != Outcome::kApplied) {
    in.Reject();
  }
  return result;
}

uint64_t FingerprintCommand(const Command& command, uint64_t id_hash) {
  const uint64_t plain = XXH3_64bits_withSeed(
      command.name.data(), command.name.size(),
      id_hash + static_cast<uint64_t>(command.number) * 16 + static_cast<uint64_t>(command.kind));
  if (command.data.is_undefined() && command.extras == nullptr) return plain;
  thread_local ByteWriter bytes;
  bytes.Clear();
  bytes.Data(command.data);
  if (const Command::Extras* extras = command.extras.get()) {
    bytes.Word(extras->expected_revision);
    bytes.Word(extras->seed.value_or(0));
    bytes.Word(extras->lease);
    for (const auto& [from, to] : extras->state_map) {
      bytes.Text(from);
      bytes.Text(to);
    }
    if (extras->create_if_missing.has_value()) {
      bytes.Text(extras->create_if_missing->definition);
      bytes.Varint(extras->create_if_missing->version);
      bytes.Data(extras->create_if_missing->variables);
    }
  }
  return XXH3_64bits_withSeed(bytes.view().data(), bytes.size(), plain);
}

absl::string_view RequestMemory::KeyOf(absl::string_view body) {
  ByteReader in(body);
  in.Text();
  in.Text();
  return body.substr(0, body.size() - in.rest().size());
}

bool RequestMemory::Recall(const Command& command, uint64_t id_hash, Micros now, Result& result) {
  ByteWriter key;
  key.Text(command.id);
  key.Text(command.extras->request_id);
  if (const auto found = body_by_key_.find(key.view()); found != body_by_key_.end()) {
    ByteReader in(found->second.substr(key.size()));
    if (now - static_cast<Micros>(in.Word()) <= window_) {
      if (in.Word() == FingerprintCommand(command, id_hash)) {
        result = ReadResult(in);
      } else {
        result.Fail(absl::InvalidArgumentError(
            absl::StrCat("the request id ", Quote(command.extras->request_id),
                         " was given to a different command; give each command its own")));
      }
      return true;
    }
  }
  if (bytes_ >= max_bytes_) Expire(now);
  if (bytes_ < max_bytes_) return false;
  result.Fail(MemoryIsFull("try again later, or send in bulk with a batch id"));
  return true;
}

void RequestMemory::Remember(int shard, const Command& command, uint64_t id_hash,
                             const Result& result, Micros now, ByteWriter& journal) {
  const size_t record_start = journal.size();
  const size_t begin = BeginRecord(journal, RecordKind::kRequest);
  journal.Text(command.id);
  journal.Text(command.extras->request_id);
  journal.Word(now);
  journal.Word(FingerprintCommand(command, id_hash));
  WriteResult(journal, result);
  EndRecord(journal, begin);
  ByteReader written(journal.view().substr(record_start));
  Keep(shard, ReadRecord(written).body);
}

void RequestMemory::Keep(int shard, absl::string_view body) {
  // A deque never moves its elements, so views of them stay valid.
  const absl::string_view kept = bodies_by_shard_[shard].emplace_back(body);
  body_by_key_.erase(KeyOf(kept));  // An expired one's key points into its own body.
  body_by_key_[KeyOf(kept)] = kept;
  bytes_ += kept.size() + kBytesOfAnyEntry;
}

void RequestMemory::ForgetOlder(std::deque<std::string>& bodies, Micros time) {
  for (; !bodies.empty(); bodies.pop_front()) {
    const absl::string_view body = bodies.front();
    const absl::string_view key = KeyOf(body);
    if (static_cast<Micros>(ByteReader(body.substr(key.size())).Word()) >= time) break;
    const auto found = body_by_key_.find(key);
    if (found != body_by_key_.end() && found->second.data() == body.data())
      body_by_key_.erase(found);
    bytes_ -= body.size() + kBytesOfAnyEntry;
  }
}

void RequestMemory::Expire(Micros now) {
  for (auto& [shard, bodies] : bodies_by_shard_) ForgetOlder(bodies, now - window_);
}

bool RequestMemory::Restore(int shard, const Record& record) {
  ByteReader in(record.body.substr(KeyOf(record.body).size()));
  in.Word();
  in.Word();
  ReadResult(in);
  if (in.ok()) Keep(shard, record.body);
  return in.ok();
}

void RequestMemory::WriteCheckpoint(int shard, ByteWriter& out) const {
  const auto bodies = bodies_by_shard_.find(shard);
  if (bodies == bodies_by_shard_.end()) return;
  for (const std::string& body : bodies->second) {
    const size_t begin = BeginRecord(out, RecordKind::kRequest);
    out.Raw(body);
    EndRecord(out, begin);
  }
}

void BatchMemory::ForgetOldest(Client& client) {
  bytes_ -= client.answers.begin()->second.results.size() + kBytesOfAnyEntry;
  client.answers.erase(client.answers.begin());
}

BatchMemory::Client& BatchMemory::Greet(const BatchId& id, Micros now) {
  const auto [entry, is_new] = clients_.try_emplace(id.client);
  if (is_new) bytes_ += id.client.size() + kBytesOfAnyEntry;
  Client& client = entry->second;
  client.last_seen = std::max(client.last_seen, now);
  client.answered_through = std::max(client.answered_through, id.answered_through);
  while (!client.answers.empty() && client.answers.begin()->first <= client.answered_through) {
    ForgetOldest(client);
  }
  return client;
}

absl::Status BatchMemory::Recall(const BatchShare& share, Micros now) {
  const BatchId& id = *share.batch->id;
  if (bytes_ >= max_bytes_) Expire(now);
  absl::Status full = bytes_ < max_bytes_ ? absl::OkStatus()
                                          : MemoryIsFull("raise answered_through as answers come");
  if (!full.ok() && !clients_.contains(id.client)) return full;
  Client& client = Greet(id, now);
  if (id.sequence <= client.answered_through) {
    return absl::FailedPreconditionError(
        absl::StrCat("batch ", id.sequence, " is not above this client's answered_through of ",
                     client.answered_through, "; give each new batch a higher sequence"));
  }
  const auto answer = client.answers.find(id.sequence);
  if (answer == client.answers.end()) return bytes_ < max_bytes_ ? absl::OkStatus() : full;
  if (answer->second.fingerprint != share.fingerprint) {
    return absl::InvalidArgumentError(
        absl::StrCat("batch ", id.sequence,
                     " of this client held different commands; give each "
                     "new batch a higher sequence"));
  }
  const auto index_in_whole = [&](const Batch::Routed& routed) {
    return share.batch->IndexInWhole(routed.index);
  };
  for (ByteReader in(answer->second.results); !in.empty();) {
    in.Byte();
    const auto index = static_cast<uint32_t>(in.Varint());
    Result result = ReadResult(in);
    const auto* routed = std::ranges::lower_bound(share.routed, index, {}, index_in_whole);
    if (routed != share.routed.end() && index_in_whole(*routed) == index) {
      share.results[routed - share.routed.begin()] = std::move(result);
    }
  }
  return absl::OkStatus();
}

void BatchMemory::Keep(const BatchId& id, uint64_t fingerprint, Micros time,
                       absl::string_view results) {
  Client& client = Greet(id, time);
  if (id.sequence <= client.answered_through || results.empty()) return;
  const auto [answer, is_new] = client.answers.try_emplace(id.sequence, Answer{fingerprint, time});
  absl::StrAppend(&answer->second.results, results);
  bytes_ += results.size() + (is_new ? kBytesOfAnyEntry : 0);
}

void BatchMemory::Remember(const BatchShare& share, Micros now, ByteWriter& journal) {
  scratch_.Clear();
  for (size_t position = 0; position < share.routed.size(); ++position) {
    if (share.results[position].misrouted) continue;
    // A request id's duplicate is kept too, since that id may expire before the batch is retried.
    if (share.results[position].duplicate &&
        share.batch->commands[share.routed[position].index].extras == nullptr) {
      continue;
    }
    char* next = scratch_.Room(1 + kMaxVarintBytes);
    *next++ = static_cast<char>(ShardOfHash(share.routed[position].hash, shard_count_));
    scratch_.Keep(PutVarint(next, share.batch->IndexInWhole(share.routed[position].index)));
    WriteResult(scratch_, share.results[position]);
  }
  if (scratch_.size() == 0) return;
  WriteBatchRecord(journal, *share.batch->id, share.fingerprint, now, scratch_.view());
  Keep(*share.batch->id, share.fingerprint, now, scratch_.view());
}

void BatchMemory::Expire(Micros now) {
  absl::erase_if(clients_, [&](auto& entry) {
    Client& client = entry.second;
    while (!client.answers.empty() && now - client.answers.begin()->second.time > window_) {
      ForgetOldest(client);
    }
    if (now - client.last_seen <= window_ || !client.answers.empty()) return false;
    bytes_ -= entry.first.size() + kBytesOfAnyEntry;
    return true;
  });
}

bool BatchMemory::Restore(const Record& record, absl::FunctionRef<bool(int shard)> is_wanted) {
  ByteReader in(record.body);
  const BatchId id{in.Text(), static_cast<int64_t>(in.Varint()), static_cast<int64_t>(in.Varint())};
  const uint64_t fingerprint = in.Word();
  const auto time = static_cast<Micros>(in.Word());
  scratch_.Clear();
  if (!in.ok() || !SiftResults(in.rest(), is_wanted, scratch_)) return false;
  Keep(id, fingerprint, time, scratch_.view());
  return true;
}

void BatchMemory::WriteCheckpoint(int shard, ByteWriter& out) const {
  ByteWriter results;
  for (const auto& [name, client] : clients_) {
    // A copy of an answered batch may yet come, from a node that was frozen meanwhile.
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
