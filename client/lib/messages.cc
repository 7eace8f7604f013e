#include "client/lib/messages.h"

#include <random>

#include "absl/strings/cord.h"
#include "absl/strings/str_format.h"

namespace statehive::client {
namespace {

constexpr absl::string_view kOverloadPayload = "statehive/overloaded";

}  // namespace

bool IsOverload(const absl::Status& status) {
  return status.GetPayload(kOverloadPayload).has_value();
}

absl::Status OverloadError(absl::string_view message) {
  absl::Status error = absl::ResourceExhaustedError(message);
  error.SetPayload(kOverloadPayload, absl::Cord());
  return error;
}

absl::Status ToStatus(const v1::Result& result) {
  if (result.outcome() == v1::OUTCOME_APPLIED) return absl::OkStatus();
  if (result.overloaded()) return OverloadError(result.message());
  if (result.code() == 0) return absl::FailedPreconditionError(result.message());
  return {static_cast<absl::StatusCode>(result.code()), result.message()};
}

google::protobuf::Duration ToProto(absl::Duration duration) {
  google::protobuf::Duration proto;
  proto.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  proto.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(duration)));
  return proto;
}

std::string RandomId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
}

}  // namespace statehive::client
