// Takes over the terminal for a full-screen view, and gives it back as it was.

#ifndef STATEHIVE_CLIENT_CLI_TOP_TERMINAL_H_
#define STATEHIVE_CLIENT_CLI_TOP_TERMINAL_H_

#include <termios.h>

#include <string>
#include <vector>

#include "absl/time/time.h"

namespace statehive::cli {

class Terminal {
 public:
  enum class Key { kNone, kQuit, kUp, kDown, kPageUp, kPageDown };
  struct Size {
    bool operator==(const Size&) const = default;

    int rows = 0;
    int columns = 0;
  };

  // Whether stdin and stdout are a terminal that supports a full-screen view.
  static bool IsAvailable();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  static Size size();
  // Shows as many of the lines as fit, each cut at the right edge. It is cheap to call often
  // with the same lines.
  void Draw(const std::vector<std::string>& lines);
  // Waits for a key. Ctrl-Z suspends the program during this call. Returns kQuit if the terminal
  // has gone away.
  Key ReadKey(absl::Duration timeout);

 private:
  void Enter();
  void Leave() const;

  termios original_ = {};
  std::string drawn_;
  Size drawn_size_;
  absl::Time drawn_at_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_TOP_TERMINAL_H_
