#include "server/cluster/wire.h"

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "engine/world/dedup.h"

namespace statehive {
namespace {

// Twice what a response may hold, so that only the node which answers the client leaves any out.
constexpr size_t kMaxSnapshotBytes = 128 << 20;

void WriteFlags(ByteWriter& out, std::initializer_list<bool> flags) {
  uint8_t bits = 0;
  for (int bit = 0; const bool flag : flags) bits |= (flag ? 1 : 0) << bit++;
  out.Byte(bits);
}

void ReadFlags(ByteReader& in, std::initializer_list<bool*> flags) {
  for (uint8_t bits = in.Byte(); bool* flag : flags) {
    *flag = (bits & 1) != 0;
    bits >>= 1;
  }
}

int64_t ReadSigned(ByteReader& in) { return static_cast<int64_t>(in.Varint()); }
std::string ReadString(ByteReader& in) { return std::string(in.Text()); }

void WriteTexts(ByteWriter& out, const auto& texts) {
  out.Varint(texts.size());
  for (const std::string& text : texts) out.Text(text);
}

void ReadTexts(ByteReader& in, auto& texts) {
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left)
    texts.insert(texts.end(), ReadString(in));
}

void WriteFilter(ByteWriter& out, const Filter& filter) {
  for (const std::string* text : {&filter.definition, &filter.id_prefix, &filter.state,
                                  &filter.task, &filter.where, &filter.parent, &filter.key}) {
    out.Text(*text);
  }
  WriteTexts(out, filter.ids);
  WriteTexts(out, filter.with_tags);
  WriteTexts(out, filter.without_tags);
  out.Varint(filter.version);
  out.Varint(static_cast<int>(filter.status));
  out.Varint(filter.no_transition_for);
  out.Varint(filter.in_state_for);
  WriteFlags(out, {filter.for_watch, filter.descending});
  WriteScope(out, filter.scope.get());
}

void ReadFilter(ByteReader& in, Filter& filter) {
  for (std::string* text : {&filter.definition, &filter.id_prefix, &filter.state, &filter.task,
                            &filter.where, &filter.parent, &filter.key}) {
    *text = ReadString(in);
  }
  ReadTexts(in, filter.ids);
  ReadTexts(in, filter.with_tags);
  ReadTexts(in, filter.without_tags);
  filter.version = static_cast<int>(in.Varint());
  filter.status = static_cast<RunStatus>(in.Below(kRunStatusCount));
  filter.no_transition_for = ReadSigned(in);
  filter.in_state_for = ReadSigned(in);
  ReadFlags(in, {&filter.for_watch, &filter.descending});
  filter.scope = ReadScope(in);
}

void WriteExtras(ByteWriter& out, const Command::Extras& extras) {
  out.Text(extras.request_id);
  out.Varint(extras.expected_revision);
  out.Varint(extras.lease);
  out.Text(extras.source);
  out.Varint(extras.sequence);
  WriteStatus(out, extras.error);
  out.Varint(extras.state_map.size());
  for (const auto& [from, to] : extras.state_map) {
    out.Text(from);
    out.Text(to);
  }
  WriteFlags(out, {extras.seed.has_value(), extras.create_if_missing.has_value(), extras.no_retry});
  if (extras.seed.has_value()) out.Varint(*extras.seed);
  if (!extras.create_if_missing.has_value()) return;
  out.Text(extras.create_if_missing->definition);
  out.Varint(extras.create_if_missing->version);
  out.Data(extras.create_if_missing->variables);
}

std::shared_ptr<const Command::Extras> ReadExtras(ByteReader& in) {
  auto extras = std::make_shared<Command::Extras>();
  extras->request_id = ReadString(in);
  extras->expected_revision = ReadSigned(in);
  extras->lease = ReadSigned(in);
  extras->source = ReadString(in);
  extras->sequence = ReadSigned(in);
  extras->error = ReadStatus(in);
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    std::string& to = extras->state_map[ReadString(in)];
    to = ReadString(in);
  }
  bool has_seed = false;
  bool creates = false;
  ReadFlags(in, {&has_seed, &creates, &extras->no_retry});
  if (has_seed) extras->seed = ReadSigned(in);
  if (creates)
    extras->create_if_missing = {ReadString(in), static_cast<int>(in.Varint()), in.Data()};
  return extras;
}

void WriteForwarded(ByteWriter& out, const Command& command) {
  out.Byte(static_cast<uint8_t>(command.kind));
  out.Text(command.id);
  out.Text(command.name);
  out.Data(command.data);
  out.Varint(command.number);
  out.Byte(command.extras != nullptr ? 1 : 0);
  if (command.extras != nullptr) WriteExtras(out, *command.extras);
}

Command ReadForwarded(ByteReader& in) {
  constexpr int kKinds = static_cast<int>(Command::Kind::kImport) + 1;
  Command command{static_cast<Command::Kind>(in.Below(kKinds)), in.Text(), in.Text(), in.Data(),
                  ReadSigned(in)};
  if (in.Byte() != 0) command.extras = ReadExtras(in);
  if ((command.kind == Command::Kind::kMalformed && command.extras == nullptr) ||
      (command.kind == Command::Kind::kTags && command.data.items().size() != 2)) {
    in.Reject();
  }
  return command;
}

}  // namespace

void WriteStatus(ByteWriter& out, const absl::Status& status) {
  out.Varint(status.raw_code());
  if (!status.ok()) out.Text(status.message());
}

absl::Status ReadStatus(ByteReader& in) {
  const auto code = static_cast<absl::StatusCode>(in.Below(17));
  return {code, code == absl::StatusCode::kOk ? absl::string_view() : in.Text()};
}

void WriteShare(ByteWriter& out, const BatchShare& share) {
  const Batch& batch = *share.batch;
  out.Varint(share.routes_version);
  WriteFlags(out, {batch.return_instances, batch.return_changes, batch.dry_run,
                   batch.queue_even_if_full, batch.id.has_value(), batch.only_if != nullptr});
  if (batch.id.has_value()) {
    out.Text(batch.id->client);
    out.Varint(batch.id->sequence);
    out.Varint(batch.id->answered_through);
  }
  if (batch.only_if != nullptr) WriteFilter(out, *batch.only_if);
  out.Data(batch.trace);
  out.Text(batch.caller);
  WriteScope(out, batch.scope.get());
  out.Word(share.fingerprint);
  out.Varint(share.routed.size());
  for (const RoutedCommand& routed : share.routed) {
    out.Varint(batch.IndexInWhole(routed.index));
    WriteForwarded(out, batch.commands[routed.index]);
  }
}

int64_t ReadShare(ByteReader& in, Batch& batch, Filter& filter) {
  const int64_t routes_version = ReadSigned(in);
  bool has_id = false;
  bool has_filter = false;
  ReadFlags(in, {&batch.return_instances, &batch.return_changes, &batch.dry_run,
                 &batch.queue_even_if_full, &has_id, &has_filter});
  if (has_id) batch.id = {in.Text(), ReadSigned(in), ReadSigned(in)};
  if (has_filter) {
    ReadFilter(in, filter);
    batch.only_if = &filter;
  }
  batch.trace = in.Data();
  batch.caller = in.Text();
  batch.scope = ReadScope(in);
  batch.origin = {in.Word()};
  const int count = in.Below(kMaxBatchCommands + 1);
  batch.commands.reserve(count);
  batch.origin->indexes.reserve(count);
  for (int index = 0; index < count && in.ok(); ++index) {
    batch.origin->indexes.push_back(in.Below(kMaxBatchCommands));
    batch.commands.push_back(ReadForwarded(in));
  }
  return routes_version;
}

void WriteResults(ByteWriter& out, const BatchResults& results) {
  for (size_t index = 0; index < results.size(); ++index) {
    const Result& result = results[index];
    const bool has_instance = result.details != nullptr && result.details->instance.has_value() &&
                              out.size() < kMaxSnapshotBytes;
    WriteResult(out, result);
    WriteFlags(
        out, {result.duplicate, result.skipped, result.misrouted, result.overloaded, has_instance});
    if (has_instance) WriteSnapshot(out, result.details->instance->view());
  }
}

void ReadResults(ByteReader& in, DefinitionCache definitions, absl::Span<Result> results) {
  for (Result& result : results) {
    result = ReadResult(in);
    bool has_instance = false;
    ReadFlags(in, {&result.duplicate, &result.skipped, &result.misrouted, &result.overloaded,
                   &has_instance});
    if (has_instance) result.mutable_details().instance = ReadSnapshot(in, definitions);
  }
}

void WriteScanRequest(ByteWriter& out, const ScanRequest& request) {
  out.Byte(static_cast<uint8_t>(request.kind));
  out.Text(request.after_id);
  out.Varint(request.max_rows);
  out.Varint(request.piece_bits);
  out.Varint(request.piece);
  WriteFilter(out, *request.filter);
}

ScanRequest ReadScanRequest(ByteReader& in, Filter& filter) {
  constexpr int kKinds = static_cast<int>(ScanRequest::Kind::kCheckpoint) + 1;
  ScanRequest request{static_cast<ScanRequest::Kind>(in.Below(kKinds)),
                      &filter,
                      ReadString(in),
                      static_cast<size_t>(in.Below(INT32_MAX)),
                      in.Below(kMaxPieceBits + 1),
                      static_cast<uint32_t>(in.Below(kBuckets + 1))};
  ReadFilter(in, filter);
  return request;
}

void WriteScanResult(ByteWriter& out, const ScanResult& result) {
  out.Text(result.bytes);
  out.Varint(result.position);
  out.Byte(result.cut_short ? 1 : 0);
  out.Varint(result.errors.listed.size());
  for (const auto& [id, error] : result.errors.listed) {
    out.Text(id);
    out.Varint(static_cast<int>(error.code()));
    out.Text(error.message());
  }
  out.Varint(result.errors.count);
}

ScanResult ReadScanResult(ByteReader& in) {
  ScanResult result{ReadString(in), in.Varint(), in.Byte() != 0};
  result.errors.listed.resize(in.Count());
  for (auto& [id, error] : result.errors.listed) {
    id = ReadString(in);
    const auto code = static_cast<absl::StatusCode>(in.Below(17));
    error = absl::Status(code, in.Text());
  }
  result.errors.count = static_cast<int64_t>(in.Varint());
  return result;
}

void WriteMessages(ByteWriter& out, const MessageBatch& messages) {
  out.Varint(messages.envelopes.size());
  for (const Envelope& envelope : messages.envelopes) WriteEnvelope(out, envelope);
  for (const Ack& ack : messages.acks) WriteAck(out, ack);
}

MessageBatch ReadMessages(ByteReader& in, int shard_count) {
  MessageBatch messages;
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    messages.envelopes.push_back(ReadEnvelope(in, shard_count));
  }
  while (!in.empty()) messages.acks.push_back(ReadAck(in, shard_count));
  return messages;
}

}  // namespace statehive
