#include "server/cluster/frame_pipe.h"

#include <cstdint>
#include <utility>

#include "engine/value/bytes.h"

namespace statehive {

void FramePipe::Send(absl::string_view frame) {
  char length[kMaxVarintBytes];
  std::unique_lock lock(mutex_);
  if (closed_) return;
  const bool was_idle = unsent_.empty();
  unsent_.append(length, PutVarint(length, frame.size())).append(frame.data(), frame.size());
  lock.unlock();
  if (was_idle) has_work_.notify_one();
}

size_t FramePipe::unsent_bytes() {
  const std::lock_guard lock(mutex_);
  return unsent_.size();
}

void FramePipe::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  has_work_.notify_one();
}

void FramePipe::WriteAll(absl::FunctionRef<bool(std::string&&)> write) {
  constexpr size_t kMessageBytes = 1 << 20;
  for (;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return closed_ || !unsent_.empty(); });
    if (closed_) return;
    const std::string bytes = std::exchange(unsent_, {});
    lock.unlock();
    for (size_t sent = 0; sent < bytes.size(); sent += kMessageBytes) {
      if (!write(bytes.substr(sent, kMessageBytes))) return Close();
    }
  }
}

void FramePipe::ReadAll(absl::FunctionRef<bool(std::string&)> read,
                        absl::FunctionRef<void(absl::string_view)> take) {
  std::string begun;
  for (std::string message; read(message);) {
    begun.append(message);
    size_t unread = begun.size();
    for (ByteReader in(begun); !in.empty();) {
      const absl::string_view frame = in.Text();
      if (!in.ok()) break;
      unread = in.rest().size();
      take(frame);
    }
    if (unread == 0 && begun.size() > message.size()) begun = std::string();
    begun.erase(0, begun.size() - unread);
  }
}

}  // namespace statehive
