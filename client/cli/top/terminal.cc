#include "client/cli/top/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace statehive::cli {
namespace {

// Switches to the alternate screen, hides the cursor and turns off wrapping. Without wrapping the
// terminal cuts long lines itself, and only it knows for sure how wide its characters are.
constexpr char kEnterScreen[] = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr char kLeaveScreen[] = "\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr std::pair<const char*, Terminal::Key> kKeyCodes[] = {
    {"q", Terminal::Key::kQuit},     {"\x03", Terminal::Key::kQuit},
    {"k", Terminal::Key::kUp},       {"\x1b[A", Terminal::Key::kUp},
    {"j", Terminal::Key::kDown},     {"\x1b[B", Terminal::Key::kDown},
    {"b", Terminal::Key::kPageUp},   {"\x1b[5~", Terminal::Key::kPageUp},
    {" ", Terminal::Key::kPageDown}, {"\x1b[6~", Terminal::Key::kPageDown},
};

}  // namespace

bool Terminal::IsAvailable() {
  const absl::string_view type = absl::NullSafeStringView(std::getenv("TERM"));
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && type != "dumb";
}

Terminal::Terminal() { Enter(); }

Terminal::~Terminal() { Leave(); }

void Terminal::Enter() {
  tcgetattr(STDIN_FILENO, &original_);
  termios raw = original_;
  // Read Ctrl-C and Ctrl-Z as keys, not signals, so that we can restore the terminal first.
  raw.c_lflag &= ~(ICANON | ECHO | ISIG);
  raw.c_cc[VMIN] = 1;
  raw.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  std::cout << kEnterScreen << std::flush;
  drawn_.clear();
}

void Terminal::Leave() const {
  std::cout << kLeaveScreen << std::flush;
  tcsetattr(STDIN_FILENO, TCSANOW, &original_);
}

Terminal::Size Terminal::size() {
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  return window.ws_row == 0 ? Size{24, 80} : Size{window.ws_row, window.ws_col};
}

void Terminal::Draw(const std::vector<std::string>& lines) {
  const Size now = size();
  std::string frame;
  for (int row = 0; row < now.rows; ++row) {
    absl::StrAppend(&frame, "\x1b[", row + 1, "H\x1b[K", row < std::ssize(lines) ? lines[row] : "");
  }
  // Redraw even an unchanged frame once a second, to erase stray output such as a note on stderr.
  if (frame == drawn_ && now == drawn_size_ && absl::Now() < drawn_at_ + absl::Seconds(1)) return;
  drawn_at_ = absl::Now();
  std::cout << frame << std::flush;
  drawn_ = std::move(frame);
  drawn_size_ = now;
}

Terminal::Key Terminal::ReadKey(absl::Duration timeout) {
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, static_cast<int>(absl::ToInt64Milliseconds(timeout))) <= 0) {
    return Key::kNone;
  }
  std::array<char, 64> bytes;
  const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count <= 0) return Key::kQuit;
  const absl::string_view typed(bytes.data(), count);
  if (absl::StrContains(typed, '\x1a')) {
    Leave();
    kill(0, SIGTSTP);
    Enter();
  }
  const auto* known = std::ranges::find_if(
      kKeyCodes, [&](const auto& code) { return absl::StrContains(typed, code.first); });
  return known == std::end(kKeyCodes) ? Key::kNone : known->second;
}

}  // namespace statehive::cli
