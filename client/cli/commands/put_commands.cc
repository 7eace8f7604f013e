// `statehive put`, `promote` and `rollback`: store a version, and choose which instances get it.

#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/broadcast_report.h"
#include "client/cli/commands/change_flags.h"
#include "client/cli/commands/saved_files.h"
#include "client/cli/output/print.h"
#include "client/cli/output/read.h"
#include "client/cli/shared_flags.h"

namespace statehive::cli {
namespace {

// A version of 0 means what it does in a Filter and in a Migrate.
absl::Status MigrateVersion(const std::string& name, int from_version, int to_version,
                            const v1::Migrate& settings, CommandContext& context) {
  BroadcastOptions options;
  options.filter.set_definition(name);
  options.filter.set_version(from_version);
  *options.command.mutable_migrate() = settings;
  options.command.mutable_migrate()->set_to_version(to_version);
  absl::Status status = BroadcastAndReport(options, "migrated", context);
  if (!absl::IsFailedPrecondition(status)) return status;
  return absl::FailedPreconditionError(absl::StrCat(
      status.message(), "; those keep their version until `statehive migrate --definition ", name,
      from_version == 0 ? "" : absl::StrCat(" --version ", from_version),
      "` moves them, with --map or --vars"));
}

struct PutOptions {
  std::string file;
  std::vector<std::string> with_files;
  std::string name;
  std::optional<double> canary_percent;
  bool migrate = false;
  v1::Migrate migration;
  bool watch = false;
  bool dry_run = false;
};

absl::StatusOr<v1::Definition> PutFiles(absl::StatusOr<v1::PutDefinitionRequest> request,
                                        const PutOptions& options, CommandContext& context) {
  if (!request.ok()) return request.status();
  request->set_name(options.name);
  request->set_validate_only(options.dry_run);
  if (options.canary_percent.has_value()) request->set_canary_percent(*options.canary_percent);
  const auto response = context.client().PutDefinition(*request);
  if (!response.ok()) return response.status();
  for (const v1::Diagnostic& warning : response->warnings()) std::cerr << FormatDiagnostic(warning);
  context.Print(*response, FormatDefinition(response->definition()));
  return response->definition();
}

absl::Status FollowPut(const v1::Definition& put, const PutOptions& options,
                       CommandContext& context) {
  const bool is_canary = put.has_rollout() && put.rollout().canary_version() == put.version();
  if (put.has_rollout() && put.rollout().stable_version() == put.version()) {
    context.Note("these are the stable version's files; `statehive rollback` goes back to them");
    return absl::OkStatus();
  }
  if (is_canary && !options.canary_percent.has_value())
    context.Note("these are the canary's files; `statehive promote` gives them to all ids");
  if (!is_canary && options.canary_percent.has_value() && put.version() != 0)
    context.Note("all ids get this version, so there is no canary");
  if (!options.migrate) return absl::OkStatus();
  return MigrateVersion(put.name(), 0, 0, options.migration, context);
}

absl::Status PutAtEachSave(const PutOptions& options, CommandContext& context) {
  const client::Cancellation& interrupt = context.client().cancellation();
  for (bool is_first = true;; is_first = false) {
    SavedFiles files;
    const auto request = ReadDefinition(options.file, options.with_files,
                                        [&](const std::string& path) { return files.Read(path); });
    if (is_first && !request.ok()) return request.status();
    const absl::StatusOr<v1::Definition> put = PutFiles(request, options, context);
    absl::Status status = put.ok() ? FollowPut(*put, options, context) : put.status();
    if (interrupt.cancelled()) return absl::OkStatus();
    if (absl::Status flushed = context.Flush(); !flushed.ok()) return flushed;
    const bool is_away = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
    // No save would mend a wrong address or token.
    if ((is_first && is_away) || absl::IsUnauthenticated(status) ||
        absl::IsPermissionDenied(status)) {
      return status;
    }
    if (!status.ok()) context.Note(absl::StrCat("statehive: ", status.message()));
    if (!is_away)
      context.Note(absl::StrCat(put.ok() ? "" : "nothing was stored; ", "waiting for a save"));
    const bool goes_on =
        is_away ? interrupt.SleepFor(absl::Seconds(1)) : files.AwaitSave(interrupt);
    if (!goes_on) return absl::OkStatus();
  }
}

absl::Status Put(const PutOptions& options, CommandContext& context) {
  if (options.watch) return PutAtEachSave(options, context);
  const absl::StatusOr<v1::Definition> put =
      PutFiles(ReadDefinition(options.file, options.with_files), options, context);
  return put.ok() ? FollowPut(*put, options, context) : put.status();
}

// The sign is required, since 0.5 could mean a half or half of a percent.
absl::Status ParseCanaryPercent(absl::string_view text, std::optional<double>& percent) {
  double number = 0;
  const bool is_percent = absl::ConsumeSuffix(&text, "%") && absl::SimpleAtod(text, &number) &&
                          number >= 0 && number <= 100;
  if (!is_percent) return absl::InvalidArgumentError("expected 0% to 100%, such as 5% or 0.5%");
  percent = number;
  return absl::OkStatus();
}

void DeclarePut(CommandLine& cli) {
  const CommandSpec put = cli.Add("put", "Store a definition, or a new version of one",
                                  "put door.yaml\nput export.json --with guards.yaml --name order\n"
                                  "put door.yaml --canary 5% --migrate\n"
                                  "put door.yaml --watch --migrate");
  PutOptions& options = put.Handle(Put);
  put.Text("FILE", "The definition", options.file).Required();
  AddWithFiles(put, options.with_files);
  put.Text("--name", "Default: the file's `id`, or else its name", options.name);
  put.Parsed(
         "--canary", "Give it to only this share of the ids, until promote or rollback",
         [&](const std::string& text) { return ParseCanaryPercent(text, options.canary_percent); })
      .ValueName("PERCENT");
  const Flag migrate = put.Switch("--migrate", "Also move instances to it", options.migrate);
  AddStateMap(put, options.migration).Needs(migrate);
  put.Switch("--watch", "Put it again whenever one of its files is saved", options.watch);
  AddDryRun(put, options.dry_run);
  put.CheckAfterParsing([&] {
    if (!options.dry_run || !options.migrate) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "--dry-run stores no version to migrate to; put it with --canary 0%, then run "
        "`migrate --to-version N --dry-run`");
  });
}

struct VerdictOptions {
  std::string name;
  int32_t version = 0;
  bool migrate = false;
  v1::Migrate migration;
};

// Names the canary to the server, so that a retry is safe and cannot end somebody else's rollout.
// With no rollout under way, `earlier_canary` stands for it.
absl::StatusOr<v1::Definition> EndRollout(const VerdictOptions& options,
                                          v1::FinishRolloutRequest::Verdict verdict,
                                          int earlier_canary, CommandContext& context) {
  const auto current = context.client().GetDefinition(options.name);
  if (!current.ok()) return current.status();
  const int canary = current->definition().rollout().canary_version();
  v1::FinishRolloutRequest request;
  request.set_name(options.name);
  request.set_verdict(verdict);
  request.set_canary_version(canary != 0 ? canary : earlier_canary);
  if (options.version != 0) request.set_canary_version(options.version);
  const auto response = context.client().FinishRollout(request);
  if (!response.ok()) return response.status();
  context.Print(*response, absl::StrCat("all new instances of ", Printable(options.name), " get v",
                                        response->definition().version(), "\n"));
  return response->definition();
}

absl::Status Promote(const VerdictOptions& options, CommandContext& context) {
  const absl::StatusOr<v1::Definition> stable =
      EndRollout(options, v1::FinishRolloutRequest::VERDICT_PROMOTE, 0, context);
  if (!stable.ok()) return stable.status();
  if (options.migrate)
    return MigrateVersion(options.name, 0, stable->version(), options.migration, context);
  context.Note("existing instances keep their version until `statehive migrate` moves them");
  return absl::OkStatus();
}

// Those since the stable version, oldest first.
absl::StatusOr<std::vector<int>> ListWithdrawn(const std::string& name, CommandContext& context) {
  const auto definitions = context.client().ListDefinitions();
  if (!definitions.ok()) return definitions.status();
  std::vector<int> withdrawn;
  for (const v1::Definition& definition : *definitions) {
    if (definition.name() != name) continue;
    if (definition.withdrawn()) {
      withdrawn.push_back(definition.version());
    } else if (definition.version() != definition.rollout().canary_version()) {
      withdrawn.clear();
    }
  }
  return withdrawn;
}

absl::Status RollBack(const VerdictOptions& options, CommandContext& context) {
  absl::StatusOr<std::vector<int>> withdrawn = ListWithdrawn(options.name, context);
  if (!withdrawn.ok()) return withdrawn.status();
  const absl::StatusOr<v1::Definition> stable =
      EndRollout(options, v1::FinishRolloutRequest::VERDICT_ROLL_BACK,
                 withdrawn->empty() ? 0 : withdrawn->back(), context);
  if (!stable.ok() || !options.migrate) return stable.status();
  withdrawn = ListWithdrawn(options.name, context);
  if (!withdrawn.ok()) return withdrawn.status();
  absl::Status status;
  for (const int version : *withdrawn) {
    v1::Filter filter;
    filter.set_definition(options.name);
    filter.set_version(version);
    const auto count = context.client().CountInstances(filter);
    if (!count.ok()) return count.status();
    if (count->total() == 0) continue;
    status.Update(
        MigrateVersion(options.name, version, stable->version(), options.migration, context));
  }
  return status;
}

void AddRolloutName(const CommandSpec& spec, VerdictOptions& options) {
  spec.Text("NAME", "The definition", options.name).Required();
  spec.Int32("--version", "Fail unless this version is the canary, or already had this end",
             [&](int32_t version) { options.version = version; });
}

void DeclarePromote(CommandLine& cli) {
  const CommandSpec promote =
      cli.Add("promote", "Give a canary to all ids", "promote door\npromote door --migrate");
  VerdictOptions& options = promote.Handle(Promote);
  AddRolloutName(promote, options);
  const Flag migrate = promote.Switch("--migrate", "Also move instances to it", options.migrate);
  AddStateMap(promote, options.migration).Needs(migrate);
}

void DeclareRollback(CommandLine& cli) {
  const CommandSpec rollback = cli.Add("rollback", "Withdraw a canary, and move its instances back",
                                       "rollback door\nrollback door --map amber=yellow");
  VerdictOptions& options = rollback.Handle(RollBack);
  options.migrate = true;
  AddRolloutName(rollback, options);
  const Flag stay = rollback.Switch("--no-migrate", "Leave its instances on it",
                                    [&] { options.migrate = false; });
  AddStateMap(rollback, options.migration).Excludes(stay);
}

}  // namespace

void DeclarePutCommands(CommandLine& cli) {
  DeclarePut(cli);
  DeclarePromote(cli);
  DeclareRollback(cli);
}

}  // namespace statehive::cli
