// WaitInstance, and SendEvent with `until`. A wait is a watch of one instance, so it holds no
// thread and sees every change, however brief.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_WAITER_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_WAITER_H_

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "server/dispatch/submission.h"
#include "server/rpc/handlers/stream.h"

namespace statehive {

using WaitAnswer = absl::AnyInvocable<void(const absl::Status&, absl::string_view response)>;

// Returns at once. `batch` was read from `request`, and both last until `answer` is called.
// `time_left` is until the call's deadline.
void ServeWait(Call call, absl::string_view request, Submission& batch, Micros time_left,
               StreamThreads& threads, WaitAnswer answer);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_WAITER_H_
