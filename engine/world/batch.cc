#include "engine/world/batch.h"

#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "engine/instances/id_index.h"
#include "engine/row/limits.h"

namespace statehive {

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
    // Fields that came later count only when set, so that stored fingerprints stay right.
    if (extras->no_retry) bytes.Byte(1);
    if (!extras->source.empty()) {
      bytes.Text(extras->source);
      bytes.Word(extras->sequence);
    }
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
absl::Status Batch::Check() const {
  if (commands.size() > kMaxBatchCommands) {
    return absl::InvalidArgumentError(
        absl::StrCat("a batch has at most ", kMaxBatchCommands, " commands; split it"));
  }
  if (id.has_value() &&
      (id->client.empty() || id->client.size() > kMaxIdBytes || id->sequence < 1)) {
    return absl::InvalidArgumentError(absl::StrCat("a batch id has a client id of 1 to ",
                                                   kMaxIdBytes,
                                                   " bytes, and a sequence that counts from 1"));
  }
  return absl::OkStatus();
}

absl::Status BatchResults::Unsettled() const {
  for (const Result& result : results_) {
    if (result.outcome == Outcome::kError && absl::IsUnavailable(result.status()))
      return result.status();
  }
  return absl::OkStatus();
}

bool BatchResults::AnyMisrouted() const {
  return std::ranges::any_of(results_, &Result::misrouted);
}

void BatchResults::Refuse(size_t command_count, const absl::Status& error) {
  refusal_ = error;
  results_.clear();
  if (!error.ok()) results_.emplace_back().Fail(error);
  position_of_command_.assign(command_count, 0);
}

// A counting sort, which keeps each instance's commands in order.
absl::InlinedVector<BatchShare, 8> BatchResults::Divide(Batch& batch,
                                                        absl::Span<const uint16_t> place_of_shard,
                                                        size_t place_count) {
  const size_t count = batch.commands.size();
  const int shards = static_cast<int>(place_of_shard.size());
  absl::InlinedVector<uint32_t, 17> starts(place_count + 1);
  uint64_t fingerprint = 0;
  hashes_.resize(count);
  position_of_command_.resize(count);
  for (size_t index = 0; index < count; ++index) {
    const Command& command = batch.commands[index];
    const uint64_t hash = hashes_[index] = HashId(command.id);
    position_of_command_[index] = starts[place_of_shard[ShardOfHash(hash, shards)] + 1]++;
    if (batch.id.has_value()) fingerprint = fingerprint * 31 + FingerprintCommand(command, hash);
  }
  fingerprint_ = batch.origin.has_value() ? batch.origin->fingerprint : fingerprint;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  routed_.resize(count);
  for (uint32_t index = 0; index < count; ++index) {
    const uint64_t hash = hashes_[index];
    position_of_command_[index] += starts[place_of_shard[ShardOfHash(hash, shards)]];
    routed_[position_of_command_[index]] = {hash, index};
  }
  refusal_ = absl::OkStatus();
  results_.clear();
  results_.resize(count);

  absl::InlinedVector<BatchShare, 8> shares;
  for (size_t place = 0; place < place_count; ++place) {
    const size_t size = starts[place + 1] - starts[place];
    shares.push_back({&batch, absl::MakeSpan(routed_).subspan(starts[place], size),
                      absl::MakeSpan(results_).subspan(starts[place], size), fingerprint_});
  }
  return shares;
}

}  // namespace statehive
