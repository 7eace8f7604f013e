// Notices when files that were read are saved again.
//
// It compares their content at intervals. Unlike the system's notifications, that works the same
// for an editor that saves by renaming, for links, and for folders shared with a virtual machine.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_SAVED_FILES_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_SAVED_FILES_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "client/lib/cancellation.h"

namespace statehive::cli {

class SavedFiles {
 public:
  // Reads a file, and watches it from then on, even if it is missing.
  absl::StatusOr<std::string> Read(const std::string& path);
  // Waits until a file differs from what Read gave, and has stopped changing. False if cancelled.
  bool AwaitSave(const client::Cancellation& cancellation) const;

 private:
  using Contents = std::map<std::string, absl::StatusOr<std::string>>;

  Contents ReadAgain() const;

  Contents as_read_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_SAVED_FILES_H_
