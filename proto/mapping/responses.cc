#include "proto/mapping/responses.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "proto/mapping/values.h"

namespace statehive {
namespace {

// Instances share values in memory but not in a response, which could otherwise reach gigabytes.
constexpr size_t kMaxBytesInAResponse = 64 << 20;

void AddFiles(const std::vector<SourceFile>& files,
              google::protobuf::RepeatedPtrField<v1::SourceFile>& out) {
  for (const SourceFile& file : files) {
    v1::SourceFile& added = *out.Add();
    added.set_path(file.path);
    *(IsValidUtf8(file.bytes) ? added.mutable_text() : added.mutable_data()) = file.bytes;
  }
}

// Protobuf's readers refuse a message that is nested too deeply, so such a schema is given as {}.
void WriteTypes(const Types& types, WireWriter& out) {
  const auto write = [&](absl::string_view name, const ValueType& type) {
    const Value schema = type.ToSchema();
    WriteMember(name, schema.depth() <= kMaxValueDepth ? schema : Value::Object(), out);
  };
  out.Message(v1::Definition::kContextTypesFieldNumber, [&] {
    for (const Types::Variable& variable : types.variables)
      write(variable.type.name, variable.type);
  });
  out.Message(v1::Definition::kEventTypesFieldNumber, [&] {
    for (const auto& [name, type] : types.events) write(name, type);
  });
}

void WriteInstanceOf(int field, const Result& result, const Clock& clock, WireWriter& out) {
  // A duplicate's instance may have been deleted since.
  if (result.details == nullptr || !result.details->instance.has_value()) return;
  out.Message(field, [&] { WriteInstance(result.details->instance->view(), clock, out); });
}

// `change` is only room to work in.
void WriteChangesOf(int field, const Result& result, const Clock& clock,
                    DefinitionCache& definitions, StoredChange& change, WireWriter& out) {
  if (result.details == nullptr) return;
  for (ByteReader in(result.details->records); !in.empty();) {
    const Record record = ReadRecord(in);
    if (record.is_change() && change.ReadState(record, definitions) && change.ReadStep(definitions))
      out.Message(field, [&] { WriteChange(change, clock, out); });
  }
}

void WriteResultFields(const Result& result, const Clock& clock, WireWriter& out) {
  using Field = v1::Result;
  out.Number(Field::kOutcomeFieldNumber, static_cast<int>(result.outcome));
  out.Number(Field::kRevisionFieldNumber, result.revision);
  out.Number(Field::kDuplicateFieldNumber, result.duplicate ? 1 : 0);
  if (result.details == nullptr) return;
  const Result::Details& details = *result.details;
  out.Number(Field::kCodeFieldNumber, static_cast<int>(details.code));
  out.Number(Field::kOverloadedFieldNumber, result.overloaded ? 1 : 0);
  if ((details.instance.has_value() || !details.records.empty()) &&
      out.size() > kMaxBytesInAResponse) {
    return out.Text(
        Field::kMessageFieldNumber,
        absl::StrCat(
            details.message,
            " (the instance and its changes are left out, as the response has 64 MiB of them)"));
  }
  out.Text(Field::kMessageFieldNumber, details.message);
  WriteInstanceOf(Field::kInstanceFieldNumber, result, clock, out);
}

}  // namespace

void FillResult(const Result& result, const Clock& clock, v1::Result& message) {
  ParseWritten(message, [&](WireWriter& out) { WriteResultFields(result, clock, out); });
}

void FillDefinition(const Definition& definition, v1::Definition& out) {
  const MachineParts& parts = definition.machine->parts();
  const Layout& layout = parts.layout;
  if (parts.types != nullptr)
    ParseWritten(out, [&](WireWriter& writer) { WriteTypes(*parts.types, writer); });
  out.set_name(definition.name);
  out.set_version(definition.version);
  out.mutable_states()->Add(layout.paths.names().begin() + 1, layout.paths.names().end());
  out.mutable_events()->Add(parts.events.begin(), parts.events.end());
  out.mutable_input_guards()->Add(parts.input_guards.begin(), parts.input_guards.end());
  out.mutable_actions()->Add(layout.actions.names().begin(), layout.actions.names().end());
  SymbolTable remote_tasks;
  for (const std::unique_ptr<Task>& task : parts.tasks) {
    if (task->remote) remote_tasks.Add(layout.tasks[task->index].public_name);
  }
  out.mutable_tasks()->Add(remote_tasks.names().begin(), remote_tasks.names().end());
}

void FillResponse(const PutResult& put, v1::PutDefinitionResponse& out) {
  FillDefinition(*put.definition, *out.mutable_definition());
  for (const Diagnostic& warning : put.warnings) {
    v1::Diagnostic& added = *out.add_warnings();
    added.set_path(warning.path);
    added.set_line(warning.line);
    added.set_column(warning.column);
    added.set_message(warning.message);
  }
}

void FillResponse(const Definition& definition, v1::GetDefinitionResponse& out) {
  FillDefinition(definition, *out.mutable_definition());
  AddFiles(definition.source.files, *out.mutable_files());
  AddFiles(definition.source.with_files, *out.mutable_with_files());
}

absl::Status WriteSentEvent(const BatchResults& results, const Clock& clock,
                            DefinitionCache definitions, WireWriter& out) {
  using Field = v1::SendEventResponse;
  const Result& result = results[0];
  if (result.outcome == Outcome::kError) return result.status();
  out.Number(Field::kOutcomeFieldNumber, static_cast<int>(result.outcome));
  out.Number(Field::kDuplicateFieldNumber, result.duplicate ? 1 : 0);
  WriteInstanceOf(Field::kInstanceFieldNumber, result, clock, out);
  if (result.details == nullptr) return absl::OkStatus();
  out.Text(Field::kMessageFieldNumber, result.details->message);
  StoredChange change;
  WriteChangesOf(Field::kChangesFieldNumber, result, clock, definitions, change, out);
  return absl::OkStatus();
}

absl::Status WriteOneInstance(const BatchResults& results, const Clock& clock, WireWriter& out) {
  constexpr int kField = v1::GetInstanceResponse::kInstanceFieldNumber;
  static_assert(kField == v1::CreateInstanceResponse::kInstanceFieldNumber);
  WriteInstanceOf(kField, results[0], clock, out);
  return results[0].status();
}

absl::Status WriteEachResult(const BatchResults& results, const Clock& clock,
                             DefinitionCache definitions, WireWriter& out) {
  constexpr int kField = v1::ApplyCommandsResponse::kResultsFieldNumber;
  static_assert(kField == v1::StreamCommandsResponse::kResultsFieldNumber);
  StoredChange change;
  for (size_t index = 0; index < results.size(); ++index) {
    out.Message(kField, [&] {
      const bool has_room = out.size() <= kMaxBytesInAResponse;
      WriteResultFields(results[index], clock, out);
      if (has_room)
        WriteChangesOf(v1::Result::kChangesFieldNumber, results[index], clock, definitions, change,
                       out);
    });
  }
  return results.refusal();
}

}  // namespace statehive
