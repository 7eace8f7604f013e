// Frames over a stream of messages. Many small frames share a message, which is what makes
// forwarding cheap, and a large one is cut into several.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_FRAME_PIPE_H_
#define STATEHIVE_SERVER_CLUSTER_FRAME_PIPE_H_

#include <condition_variable>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace statehive {

class FramePipe {
 public:
  void Send(absl::string_view frame);
  size_t unsent_bytes();
  // Drops what is unsent, and whatever is sent later.
  void Close();
  // Writes the sent frames as messages, until the pipe is closed or `write` returns false.
  void WriteAll(absl::FunctionRef<bool(std::string&& message)> write);

  // The receiving end: passes each whole frame to `take`, until `read` returns false.
  static void ReadAll(absl::FunctionRef<bool(std::string& message)> read,
                      absl::FunctionRef<void(absl::string_view frame)> take);

 private:
  std::mutex mutex_;  // Guards `unsent_` and `closed_`.
  std::condition_variable has_work_;
  std::string unsent_;
  bool closed_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_FRAME_PIPE_H_
