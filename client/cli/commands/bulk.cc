#include "client/cli/commands/bulk.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/lib/bulk_writer.h"
#include "client/lib/messages.h"

namespace statehive::cli {

std::string NumberedId(absl::string_view prefix, int64_t number) {
  return absl::StrCat(prefix, "-", number);
}

absl::Status ApplyToNumbered(CommandContext& context, const client::Client& client,
                             const v1::Command& command, absl::string_view prefix, int64_t count,
                             absl::FunctionRef<absl::Status(const absl::Status&)> on_result) {
  absl::Status verdict;
  int64_t answered = 0;
  client::BulkWriter writer(client, [&](const v1::StreamCommandsResponse& response) {
    for (const v1::Result& result : response.results()) {
      verdict.Update(on_result(client::ToStatus(result)));
    }
    answered += response.results_size();
    context.ShowProgress(absl::StrCat(answered, " of ", count, " instances"));
  });

  // Use smaller batches for a large command, to stay well under the size limit of a request.
  constexpr size_t kBatchBytes = 1 << 20;
  const auto batch_size =
      static_cast<int64_t>(std::clamp<size_t>(kBatchBytes / (command.ByteSizeLong() + 1), 1, 1000));
  v1::StreamCommandsRequest batch;
  for (int64_t sent = 0; sent < count && verdict.ok();) {
    batch.Clear();
    while (sent < count && batch.commands_size() < batch_size) {
      v1::Command& added = *batch.add_commands();
      added = command;
      added.set_instance_id(NumberedId(prefix, ++sent));
    }
    if (absl::Status status = writer.Write(batch); !status.ok()) return status;
  }
  verdict.Update(writer.Flush());
  return verdict;
}

}  // namespace statehive::cli
