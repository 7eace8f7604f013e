// What a command that talks to a server works with: the client, the global flags, and output.

#ifndef STATEHIVE_CLIENT_CLI_COMMAND_CONTEXT_H_
#define STATEHIVE_CLIENT_CLI_COMMAND_CONTEXT_H_

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/cli/global_options.h"
#include "client/lib/client.h"
#include "google/protobuf/struct.pb.h"

namespace statehive::cli {

// Only the main thread may call Print() and Flush(). The other methods are thread-safe.
class CommandContext {
 public:
  // The client's calls end with CANCELLED once `interrupt` is cancelled.
  CommandContext(GlobalOptions globals, client::Cancellation interrupt);

  const client::Client& client() const { return client_; }
  const GlobalOptions& globals() const { return globals_; }

  // Writes a result to stdout: `message` with --json, else `text`.
  void Print(const google::protobuf::Message& message, absl::string_view text);
  void Print(absl::string_view text);

  // CANCELLED if nobody reads stdout any more; another error if it could not be written.
  absl::Status Flush();

  // Writes a line to stderr, escaped.
  void Note(absl::string_view line);

  // Shows or updates a progress line on stderr, if stderr is a terminal and the work is slow.
  void ShowProgress(absl::string_view line);
  void ClearProgress();

 private:
  client::ClientOptions MakeClientOptions();
  void NoteRetry(const absl::Status& failure);

  const GlobalOptions globals_;
  const bool show_progress_;
  const client::Client client_;
  int write_error_ = 0;  // The errno of the first write to stdout that failed.

  absl::Mutex mutex_;
  absl::Time next_progress_;
  absl::Time next_retry_note_ = absl::InfinitePast();
  bool progress_visible_ = false;
};

// Builds the --json output for a result that is a few numbers and has no message in the API.
google::protobuf::Struct Figures(std::initializer_list<std::pair<const char*, double>> figures);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMAND_CONTEXT_H_
