#include "proto/mapping/commands.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/row/limits.h"
#include "proto/mapping/values.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

Value ReadNames(const WireMessage& message, FieldNumber field) {
  Value list;  // Undefined has no items either, and costs no allocation.
  message.ForEach(field, [&](absl::string_view name) {
    if (list.is_undefined()) list = Value::Array();
    list.Append(Value::String(message.CheckText(name)));
    return true;
  });
  return list;
}

class CommandMaker {
 public:
  // Fills in `command`. Any error that `reading` collects makes the command malformed.
  CommandMaker(Command& command, WireReading& reading) : command_(command), reading_(reading) {}

  void Read(const WireMessage& command) {
    using Field = v1::Command;
    command_.id = command.Text(Field::kInstanceIdFieldNumber);
    // Few commands have these fields, and checking first is cheaper than making the calls.
    if (command.HasMessage(Field::kRequestIdFieldNumber) ||
        command.HasInteger(Field::kExpectedRevisionFieldNumber))
      ReadRetryFields(command, Field::kRequestIdFieldNumber, Field::kExpectedRevisionFieldNumber);
    if (command.HasMessage(Field::kCreateIfMissingFieldNumber))
      CreateIfMissing(command, Field::kCreateIfMissingFieldNumber);
    static constexpr OneOf kKind(
        {}, {},
        {Field::kCreate, Field::kEvent, Field::kSetVariables, Field::kChangeTags, Field::kClaimTask,
         Field::kCompleteTask, Field::kControl, Field::kMigrate});
    const int kind = command.Which(kKind);
    const WireMessage body = command.Member(kind, kKind);
    switch (kind) {
      case Field::kEvent:
        Sequence(body, v1::Event::kSourceFieldNumber, v1::Event::kSequenceFieldNumber);
        return Event(body, v1::Event::kNameFieldNumber, v1::Event::kDataFieldNumber);
      case Field::kCreate:
        return Create(body);
      case Field::kSetVariables:
        return Set(Command::Kind::kSet, ReadVariables(body));
      case Field::kChangeTags:
        return Set(Command::Kind::kTags,
                   Value::Array({ReadNames(body, v1::ChangeTags::kAddFieldNumber),
                                 ReadNames(body, v1::ChangeTags::kRemoveFieldNumber)}),
                   {}, ReadDuration(body, v1::ChangeTags::kDurationFieldNumber));
      case Field::kClaimTask:
        return Claim(body);
      case Field::kCompleteTask:
        return Complete(body);
      case Field::kControl:
        return Order(body);
      case Field::kMigrate:
        if (command.HasMessage(Field::kCreateIfMissingFieldNumber))
          reading_.Refuse("a migration cannot have create_if_missing");
        return Migrate(body);
      default:
        return reading_.Refuse("the command has no kind; set one such as `event` or `create`");
    }
  }

  // Reads the request id and expected revision. Pass 0 for a field that the message lacks.
  void ReadRetryFields(const WireMessage& message, FieldNumber request_id,
                       FieldNumber expected_revision) {
    const absl::string_view id = message.Text(request_id);
    if (id.empty() && message.Int64(expected_revision) == 0) return;
    if (id.size() > kMaxIdBytes)
      reading_.Refuse(absl::StrCat("a request id has at most ", kMaxIdBytes, " bytes"));
    extras().request_id = std::string(id);
    extras().expected_revision = message.Int64(expected_revision);
  }

  void Create(const WireMessage& create) {
    using Field = v1::Create;
    Set(Command::Kind::kCreate, {}, create.Text(Field::kDefinitionFieldNumber),
        create.Int32(Field::kVersionFieldNumber));
    if (create.HasMessage(Field::kVariablesFieldNumber))
      command_.data = ReadVariables(create.Message(Field::kVariablesFieldNumber));
    Seed(create);
  }

  void CreateIfMissing(const WireMessage& message, FieldNumber field) {
    using Field = v1::Create;
    if (!message.HasMessage(field)) return;
    const WireMessage create = message.Message(field);
    extras().create_if_missing = {std::string(create.Text(Field::kDefinitionFieldNumber)),
                                  create.Int32(Field::kVersionFieldNumber),
                                  ReadVariables(create.Message(Field::kVariablesFieldNumber))};
    Seed(create);
  }

  void Event(const WireMessage& message, FieldNumber name, FieldNumber data) {
    command_.kind = Command::Kind::kEvent;
    command_.name = message.Text(name);
    if (message.HasMessage(data)) command_.data = ReadData(message.Message(data));
  }

  void Sequence(const WireMessage& message, FieldNumber source, FieldNumber sequence) {
    if (!message.HasMessage(source) && !message.HasInteger(sequence)) [[likely]]
      return;
    const absl::string_view name = message.Text(source);
    if (name.size() > kMaxIdBytes || (name.empty() && message.Int64(sequence) != 0)) {
      reading_.Refuse(
          absl::StrCat("a sequence number needs a source, of 1 to ", kMaxIdBytes, " bytes"));
    }
    if (name.empty()) return;
    extras().source = std::string(name);
    extras().sequence = message.Int64(sequence);
  }

  void Finish() {
    if (!reading_.error.ok()) {
      command_.kind = Command::Kind::kMalformed;
      extras().error = std::exchange(reading_.error, {});
    }
    if (extras_ != nullptr) command_.extras = std::move(extras_);
  }

 private:
  void Set(Command::Kind kind, Value data, absl::string_view name = {}, int64_t number = 0) {
    command_.kind = kind;
    command_.data = std::move(data);
    command_.name = name;
    command_.number = number;
  }

  void Seed(const WireMessage& create) {
    if (create.HasInteger(v1::Create::kSeedFieldNumber))
      extras().seed = create.Int64(v1::Create::kSeedFieldNumber);
  }

  Micros ReadDuration(const WireMessage& message, FieldNumber field) {
    using Duration = google::protobuf::Duration;
    if (!message.HasMessage(field)) return 0;
    const WireMessage duration = message.Message(field);
    const absl::StatusOr<Micros> time = ToMicros(duration.Int64(Duration::kSecondsFieldNumber),
                                                 duration.Int32(Duration::kNanosFieldNumber));
    reading_.error.Update(time.status());
    return time.value_or(0);
  }

  void Claim(const WireMessage& claim) {
    using Field = v1::ClaimTask;

    Set(Command::Kind::kClaim, {}, claim.Text(Field::kWorkerFieldNumber),
        claim.Int64(Field::kTaskIdFieldNumber));
    if (const Micros lease = ReadDuration(claim, Field::kLeaseFieldNumber); lease > 0)
      extras().lease = lease;
  }

  void Complete(const WireMessage& complete) {
    using Field = v1::CompleteTask;
    Set(complete.Bool(Field::kFailedFieldNumber) ? Command::Kind::kFail : Command::Kind::kSucceed,
        {}, complete.Text(Field::kWorkerFieldNumber), complete.Int64(Field::kTaskIdFieldNumber));
    if (complete.Bool(Field::kNoRetryFieldNumber)) extras().no_retry = true;
    if (complete.HasMessage(Field::kOutputFieldNumber))
      command_.data = ReadData(complete.Message(Field::kOutputFieldNumber));
  }

  void Order(const WireMessage& control) {
    const int operation = control.Int32(v1::Control::kOperationFieldNumber);
    const bool purges = control.Bool(v1::Control::kPurgeFieldNumber);
    Set(Command::Kind::kControl, purges ? Value::Bool(true) : Value(),
        control.Text(v1::Control::kReasonFieldNumber), operation);
    if (purges && !command_.is_deletion()) reading_.Refuse("only a delete can purge");
    if (operation < static_cast<int>(Control::kPause) ||
        operation > static_cast<int>(Control::kDelete)) {
      reading_.Refuse("a control needs an operation: pause, resume, stop, restart or delete");
    }
  }

  void Migrate(const WireMessage& migrate) {
    using Field = v1::Migrate;
    Set(Command::Kind::kMigrate, ReadVariables(migrate.Message(Field::kVariablesFieldNumber)), {},
        migrate.Int32(Field::kToVersionFieldNumber));
    migrate.ForEach(Field::kStateMapFieldNumber, [&](absl::string_view bytes) {
      const WireMessage entry(bytes, reading_);
      extras().state_map[std::string(entry.Text(WireWriter::kMapKey))] =
          std::string(entry.Text(WireWriter::kMapValue));
      return true;
    });
  }

  Command::Extras& extras() {
    if (extras_ == nullptr) extras_ = std::make_shared<Command::Extras>();
    return *extras_;
  }

  Command& command_;
  WireReading& reading_;
  std::shared_ptr<Command::Extras> extras_;
};

void ReadOneCommand(absl::string_view bytes, WireReading& reading, Command& command) {
  CommandMaker maker(command, reading);
  maker.Read({bytes, reading});
  maker.Finish();
}

void ReadBatchId(const WireMessage& request, FieldNumber field, Batch& batch) {
  using Field = v1::BatchId;
  batch.id.reset();
  if (!request.HasMessage(field)) return;
  const WireMessage id = request.Message(field);
  batch.id = {id.Text(Field::kClientIdFieldNumber), id.Int64(Field::kSequenceFieldNumber),
              id.Int64(Field::kAnsweredThroughFieldNumber)};
}

// `read` is given the request, and the maker of its one command.
absl::Status ReadBatchOfOne(RequestBytes& bytes, FieldNumber instance_id, FieldNumber batch_id,
                            Batch& batch, auto read) {
  WireReading reading{.joined = bytes.joined};
  const WireMessage request(bytes.bytes, reading);
  batch.commands.assign(1, {.id = request.Text(instance_id)});
  batch.return_instances = true;
  ReadBatchId(request, batch_id, batch);
  if (!reading.error.ok()) return reading.error;
  CommandMaker maker(batch.commands.front(), reading);
  read(request, maker);
  maker.Finish();
  return absl::OkStatus();
}

}  // namespace

Command ReadCommand(RequestBytes& request) {
  WireReading reading{.joined = request.joined};
  Command command;
  ReadOneCommand(request.bytes, reading, command);
  return command;
}

absl::Status ReadSendEvent(RequestBytes& request, Batch& batch) {
  using Field = v1::SendEventRequest;
  batch.return_changes = true;
  return ReadBatchOfOne(request, Field::kInstanceIdFieldNumber, Field::kBatchIdFieldNumber, batch,
                        [&](const WireMessage& message, CommandMaker& maker) {
                          request.waits = message.HasMessage(Field::kUntilFieldNumber);
                          maker.Sequence(message, Field::kSourceFieldNumber,
                                         Field::kSequenceFieldNumber);
                          maker.ReadRetryFields(message, Field::kRequestIdFieldNumber,
                                                Field::kExpectedRevisionFieldNumber);
                          maker.CreateIfMissing(message, Field::kCreateIfMissingFieldNumber);
                          maker.Event(message, Field::kEventFieldNumber, Field::kDataFieldNumber);
                        });
}

absl::Status ReadCreateInstance(RequestBytes& request, Batch& batch) {
  using Field = v1::CreateInstanceRequest;
  return ReadBatchOfOne(request, Field::kInstanceIdFieldNumber, Field::kBatchIdFieldNumber, batch,
                        [](const WireMessage& message, CommandMaker& maker) {
                          maker.ReadRetryFields(message, Field::kRequestIdFieldNumber, 0);
                          maker.Create(message.Message(Field::kCreateFieldNumber));
                        });
}

absl::Status ReadGetInstance(RequestBytes& request, Batch& batch) {
  return ReadBatchOfOne(request, v1::GetInstanceRequest::kInstanceIdFieldNumber, 0, batch,
                        [](const WireMessage&, CommandMaker&) {});
}

absl::Status ReadCommands(RequestBytes& request, Batch& batch) {
  using Field = v1::ApplyCommandsRequest;
  using Same = v1::StreamCommandsRequest;
  static_assert(+Field::kCommandsFieldNumber == Same::kCommandsFieldNumber &&
                +Field::kReturnInstancesFieldNumber == Same::kReturnInstancesFieldNumber &&
                +Field::kReturnChangesFieldNumber == Same::kReturnChangesFieldNumber &&
                +Field::kBatchIdFieldNumber == Same::kBatchIdFieldNumber);
  batch.commands.clear();
  request.joined.clear();
  WireReading reading{.joined = request.joined};
  const WireMessage message(request.bytes, reading);
  batch.return_instances = message.Bool(Field::kReturnInstancesFieldNumber);
  batch.return_changes = message.Bool(Field::kReturnChangesFieldNumber);
  ReadBatchId(message, Field::kBatchIdFieldNumber, batch);
  if (!reading.error.ok()) return reading.error;
  message.ForEach(Field::kCommandsFieldNumber, [&](absl::string_view bytes) {
    ReadOneCommand(bytes, reading, batch.commands.emplace_back());
    return batch.commands.size() <= kMaxBatchCommands;  // One more is enough to refuse it.
  });
  return absl::OkStatus();
}

absl::Status ReadWaitInstance(RequestBytes& request, Batch& batch) {
  static_assert(+v1::WaitInstanceRequest::kInstanceIdFieldNumber ==
                v1::GetInstanceRequest::kInstanceIdFieldNumber);
  request.waits = true;
  return ReadGetInstance(request, batch);
}

}  // namespace statehive
