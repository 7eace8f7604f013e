#include "tests/proto/protobuf_reader.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/row/limits.h"
#include "proto/mapping/values.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

namespace pb = google::protobuf;
using Kind = Command::Kind;

Value FromStruct(const pb::Struct& object);

Value FromValue(const pb::Value& value) {
  if (value.has_number_value()) return Value::Number(value.number_value());
  if (value.has_string_value()) return Value::String(value.string_value());
  if (value.has_bool_value()) return Value::Bool(value.bool_value());
  if (value.has_struct_value()) return FromStruct(value.struct_value());
  if (!value.has_list_value()) return Value::Null();
  std::vector<Value> items;
  for (const pb::Value& item : value.list_value().values()) items.push_back(FromValue(item));
  return Value::Array(std::move(items));
}

Value FromStruct(const pb::Struct& object) {
  absl::InlinedVector<std::pair<absl::string_view, const pb::Value*>, 8> members;
  for (const auto& member : object.fields()) members.emplace_back(member.first, &member.second);
  std::ranges::sort(members);
  Value made = Value::Object();
  for (const auto& [key, value] : members) made.Set(key, FromValue(*value));
  return made;
}

Value FromNames(const pb::RepeatedPtrField<std::string>& names) {
  Value list = names.empty() ? Value() : Value::Array();
  for (const std::string& name : names) list.Append(Value::String(name));
  return list;
}

class CommandConverter {
 public:
  explicit CommandConverter(Command& command) : command_(command) {}

  void Convert(const v1::Command& given) {
    command_.id = given.instance_id();
    Guard(given.request_id(), given.expected_revision());
    if (given.has_create_if_missing()) CreateIfMissing(given.create_if_missing());
    switch (given.kind_case()) {
      case v1::Command::kCreate:
        return Create(given.create());
      case v1::Command::kEvent:
        if (given.event().has_data()) command_.data = FromStruct(given.event().data());
        Sequence(given.event());
        return Set(Kind::kEvent, given.event().name());
      case v1::Command::kSetVariables:
        command_.data = FromStruct(given.set_variables());
        return Set(Kind::kSet);
      case v1::Command::kChangeTags:
        command_.data = Value::Array(
            {FromNames(given.change_tags().add()), FromNames(given.change_tags().remove())});
        return Set(Kind::kTags, {}, Duration(given.change_tags().duration()));
      case v1::Command::kClaimTask:
        return Claim(given.claim_task());
      case v1::Command::kCompleteTask: {
        const v1::CompleteTask& done = given.complete_task();
        if (done.no_retry()) extras().no_retry = true;
        if (done.has_output()) command_.data = FromStruct(done.output());
        return Set(done.failed() ? Kind::kFail : Kind::kSucceed, done.worker(), done.task_id());
      }
      case v1::Command::kControl: {
        const int operation = given.control().operation();
        malformed_ |= operation == 0 || !v1::Control::Operation_IsValid(operation);
        if (given.control().purge()) command_.data = Value::Bool(true);
        malformed_ |= given.control().purge() && operation != v1::Control::OPERATION_DELETE;
        return Set(Kind::kControl, given.control().reason(), operation);
      }
      case v1::Command::kMigrate:
        malformed_ |= given.has_create_if_missing();
        command_.data = FromStruct(given.migrate().variables());
        for (const auto& [from, to] : given.migrate().state_map()) extras().state_map[from] = to;
        return Set(Kind::kMigrate, {}, given.migrate().to_version());
      case v1::Command::KIND_NOT_SET:
        malformed_ = true;
    }
  }

  void Convert(const v1::SendEventRequest& given) {
    Guard(given.request_id(), given.expected_revision());
    if (given.has_create_if_missing()) CreateIfMissing(given.create_if_missing());
    if (given.has_data()) command_.data = FromStruct(given.data());
    Sequence(given);
    Set(Kind::kEvent, given.event());
  }
  void Convert(const v1::CreateInstanceRequest& given) {
    Guard(given.request_id(), 0);
    Create(given.create());
  }
  void Convert(const v1::GetInstanceRequest&) {}

  void Finish() {
    if (malformed_) command_.kind = Kind::kMalformed;
    command_.extras = std::move(extras_);
  }

 private:
  void Set(Kind kind, absl::string_view name = {}, int64_t number = 0) {
    command_.kind = kind;
    command_.name = name;
    command_.number = number;
  }
  void Guard(const std::string& request_id, int64_t expected_revision) {
    malformed_ |= request_id.size() > kMaxIdBytes;
    if (!request_id.empty()) extras().request_id = request_id;
    if (expected_revision != 0) extras().expected_revision = expected_revision;
  }
  void Create(const v1::Create& create) {
    Set(Kind::kCreate, create.definition(), create.version());
    if (create.has_variables()) command_.data = FromStruct(create.variables());
    if (create.has_seed()) extras().seed = create.seed();
  }
  void CreateIfMissing(const v1::Create& create) {
    extras().create_if_missing = {create.definition(), create.version(),
                                  FromStruct(create.variables())};
    if (create.has_seed()) extras().seed = create.seed();
  }
  void Claim(const v1::ClaimTask& claim) {
    Set(Kind::kClaim, claim.worker(), claim.task_id());
    if (const Micros lease = Duration(claim.lease()); lease > 0) extras().lease = lease;
  }
  Micros Duration(const pb::Duration& duration) {
    const absl::StatusOr<Micros> time = ToMicros(duration);
    malformed_ |= !time.ok();
    return time.value_or(0);
  }
  void Sequence(const auto& event) {
    malformed_ |=
        event.source().size() > kMaxIdBytes || (event.source().empty() && event.sequence() != 0);
    if (event.source().empty()) return;
    extras().source = event.source();
    extras().sequence = event.sequence();
  }
  Command::Extras& extras() {
    if (extras_ == nullptr) extras_ = std::make_shared<Command::Extras>();
    return *extras_;
  }

  Command& command_;
  std::shared_ptr<Command::Extras> extras_;
  bool malformed_ = false;
};

void AddCommand(const auto& given, Batch& batch) {
  CommandConverter converter(batch.commands.emplace_back(Command{.id = given.instance_id()}));
  converter.Convert(given);
  converter.Finish();
}

template <typename Request>
bool ReadByProtobuf(const std::string& bytes, pb::Arena& arena, Batch& batch) {
  Request& request = *pb::Arena::CreateMessage<Request>(&arena);
  if (!request.ParseFromString(bytes)) return false;
  batch.commands.clear();
  batch.id.reset();
  if constexpr (requires { request.batch_id(); }) {
    const v1::BatchId& id = request.batch_id();
    if (request.has_batch_id()) batch.id = {id.client_id(), id.sequence(), id.answered_through()};
  }
  if constexpr (requires { request.commands(); }) {
    batch.return_instances = request.return_instances();
    batch.return_changes = request.return_changes();
    for (const v1::Command& command : request.commands()) AddCommand(command, batch);
  } else {
    batch.return_instances = true;
    batch.return_changes = std::is_same_v<Request, v1::SendEventRequest>;
    AddCommand(request, batch);
  }
  return true;
}

template <typename Request>
RequestReaders ReadersOf(decltype(RequestReaders::ours) ours) {
  return {Request::descriptor(), ours, ReadByProtobuf<Request>};
}

std::string DescribeValue(const Value& value) {
  ByteWriter out;
  out.Data(value);
  return absl::CHexEscape(out.view());
}

std::string DescribeCommand(const Command& command) {
  if (command.kind == Kind::kMalformed) return absl::StrCat(command.id, " is malformed");
  const Command::Extras extras = command.extras != nullptr ? *command.extras : Command::Extras();
  std::string out = absl::StrCat("kind=", command.kind, " id=", command.id, " name=", command.name,
                                 " number=", command.number, " data=", DescribeValue(command.data),
                                 " request=", extras.request_id,
                                 " revision=", extras.expected_revision, " lease=", extras.lease);
  absl::StrAppend(&out, " source=", extras.source, "/", extras.sequence,
                  " no_retry=", extras.no_retry);
  if (extras.seed.has_value()) absl::StrAppend(&out, " seed=", *extras.seed);
  if (const auto& create = extras.create_if_missing) {
    absl::StrAppend(&out, " create=", create->definition, "/", create->version, "/",
                    DescribeValue(create->variables));
  }
  for (const auto& [from, to] : extras.state_map) absl::StrAppend(&out, " ", from, "->", to);
  return out;
}

}  // namespace

absl::Span<const RequestReaders> AllRequestReaders() {
  static const RequestReaders kAll[] = {ReadersOf<v1::ApplyCommandsRequest>(ReadCommands),
                                        ReadersOf<v1::StreamCommandsRequest>(ReadCommands),
                                        ReadersOf<v1::SendEventRequest>(ReadSendEvent),
                                        ReadersOf<v1::CreateInstanceRequest>(ReadCreateInstance),
                                        ReadersOf<v1::GetInstanceRequest>(ReadGetInstance)};
  return kAll;
}

std::string DescribeBatch(const Batch& batch) {
  std::string out =
      absl::StrCat("instances=", batch.return_instances, " changes=", batch.return_changes);
  if (batch.id.has_value()) {
    absl::StrAppend(&out, " batch=", batch.id->client, "/", batch.id->sequence, "/",
                    batch.id->answered_through);
  }
  for (const Command& command : batch.commands)
    absl::StrAppend(&out, "\n", DescribeCommand(command));
  return out;
}

std::string CompareReaders(const RequestReaders& readers, const std::string& bytes) {
  pb::Arena arena;
  Batch expected;
  if (!readers.protobufs(bytes, arena, expected)) return "";
  // The server's reader stops at the first command too many.
  expected.commands.resize(std::min(expected.commands.size(), kMaxBatchCommands + 1));
  RequestBytes request{bytes};
  Batch batch;
  const absl::Status status = readers.ours(request, batch);
  const std::string ours = status.ok() ? DescribeBatch(batch) : status.ToString();
  if (ours == DescribeBatch(expected)) return "";
  return absl::StrCat(readers.type->name(), " ", absl::CHexEscape(bytes), "\nours: ", ours,
                      "\nprotobuf's: ", DescribeBatch(expected));
}

}  // namespace statehive
