// The commands export and import.

#include <map>

#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"
#include "client/cli/shared_flags.h"
#include "engine/snapshot/snapshot.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

struct ExportOptions {
  std::string path;
  v1::Filter filter;
};

absl::Status Export(const ExportOptions& options, CommandContext& context) {
  int64_t count = 0;
  absl::Status status = WriteFileAtomically(options.path, [&](AppendToFile append) {
    return context.client().ExportInstances(
        options.filter, [&](const v1::ExportInstancesResponse& piece) {
          count = piece.instances();
          context.ShowProgress(absl::StrCat(count, " instances"));
          return append(piece.data());
        });
  });
  if (!status.ok()) return status;
  context.Print(Figures({{"instances", count}}),
                absl::StrCat("exported ", count, " to ", Printable(options.path), "\n"));
  return absl::OkStatus();
}

absl::Status Import(const std::string& path, CommandContext& context) {
  constexpr size_t kPartBytes = 2 << 20;  // Leaves room in a request for the definitions.
  const absl::StatusOr<std::string> snapshot = ReadFile(path);
  if (!snapshot.ok()) return snapshot.status();
  const absl::StatusOr<std::vector<std::string>> parts = SplitSnapshot(*snapshot, kPartBytes);
  if (!parts.ok()) return parts.status();
  v1::ImportInstancesResponse all;
  for (const std::string& part : *parts) {
    const absl::StatusOr<v1::ImportInstancesResponse> done = context.client().ImportInstances(part);
    if (!done.ok()) return done.status();
    all.set_imported(all.imported() + done->imported());
    all.set_left_out(all.left_out() + done->left_out());
    if (all.errors().empty()) *all.mutable_errors() = done->errors();
    context.ShowProgress(absl::StrCat(all.imported(), " instances"));
  }
  for (const auto& [id, error] :
       std::map<std::string, std::string>(all.errors().begin(), all.errors().end()))
    context.Note(absl::StrCat(id, ": ", error));
  context.Print(all, absl::StrCat("imported ", all.imported(), "\n"));
  if (all.left_out() == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(all.left_out(), " could not be imported"));
}

}  // namespace

void DeclareSnapshotCommands(CommandLine& cli) {
  const CommandSpec save = cli.Add("export", "Save instances, for `import` or for a game",
                                   "export ada.snapshot --id-prefix ada/");
  ExportOptions& options = save.Handle(Export);
  save.Text("FILE", "Replaced only once the snapshot is whole", options.path).Required();
  AddFilter(save, options.filter);

  const CommandSpec load =
      cli.Add("import", "Add the instances of a snapshot", "import ada.snapshot");
  load.Text("FILE", "From `export`, or from a game", load.Handle(Import)).Required();
}

}  // namespace statehive::cli
