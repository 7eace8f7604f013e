#include "client/cli/command_context.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/output/print.h"

namespace statehive::cli {
namespace {

constexpr absl::Duration kProgressInterval = absl::Milliseconds(200);
constexpr absl::string_view kEraseLine = "\r\x1b[K";

}  // namespace

CommandContext::CommandContext(GlobalOptions globals, client::Cancellation interrupt)
    : globals_(std::move(globals)),
      show_progress_(isatty(STDERR_FILENO) != 0),
      client_(client::Client(MakeClientOptions()).WithCancellation(std::move(interrupt))),
      next_progress_(absl::Now() + kProgressInterval) {}

client::ClientOptions CommandContext::MakeClientOptions() {
  client::ClientOptions options;
  options.address = globals_.server;
  options.token = globals_.token;
  options.tls = globals_.tls;
  options.plaintext = globals_.plaintext;
  options.timeout = globals_.timeout.value_or(options.timeout);
  options.wait_for_server = globals_.wait;
  options.on_retry = [this](const absl::Status& failure) { NoteRetry(failure); };
  return options;
}

void CommandContext::Print(const google::protobuf::Message& message, absl::string_view text) {
  if (globals_.json) {
    Print(ToJsonLine(message) + "\n");
  } else {
    Print(text);
  }
}

void CommandContext::Print(absl::string_view text) {
  if (text.empty() || write_error_ != 0) return;
  ClearProgress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) write_error_ = errno;
}

absl::Status CommandContext::Flush() {
  if (write_error_ == 0 && std::fflush(stdout) != 0) write_error_ = errno;
  if (write_error_ == 0) return absl::OkStatus();
  if (write_error_ == EPIPE) return absl::CancelledError("the output was closed");
  return absl::UnknownError(absl::StrCat("cannot write the output: ", std::strerror(write_error_)));
}

void CommandContext::Note(absl::string_view line) {
  ClearProgress();
  std::cerr << PrintableLines(line) + "\n";
}

void CommandContext::NoteRetry(const absl::Status& failure) {
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < next_retry_note_) return;
    next_retry_note_ = absl::Now() + absl::Seconds(5);
  }
  Note(absl::StrCat("statehive: the server is unavailable (", failure.message(), "); retrying"));
}

void CommandContext::ShowProgress(absl::string_view line) {
  if (!show_progress_) return;
  const absl::MutexLock lock(&mutex_);
  if (absl::Now() < next_progress_) return;
  next_progress_ = absl::Now() + kProgressInterval;
  progress_visible_ = true;
  std::cerr << absl::StrCat(kEraseLine, line);
}

void CommandContext::ClearProgress() {
  const absl::MutexLock lock(&mutex_);
  if (std::exchange(progress_visible_, false)) std::cerr << kEraseLine;
}

google::protobuf::Struct Figures(std::initializer_list<std::pair<const char*, double>> figures) {
  google::protobuf::Struct object;
  for (const auto& [name, value] : figures) {
    (*object.mutable_fields())[name].set_number_value(value);
  }
  return object;
}

}  // namespace statehive::cli
