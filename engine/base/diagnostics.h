// Collects the errors and warnings of a definition, so that one load can report many.
#ifndef STATEHIVE_ENGINE_BASE_DIAGNOSTICS_H_
#define STATEHIVE_ENGINE_BASE_DIAGNOSTICS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace statehive {

struct Location {
  absl::string_view path;  // Valid during loading, or after MachineBuilder::Keep.
  int line = 0;
  int column = 0;
};

struct Diagnostic {
  std::string ToString() const;

  std::string path;
  int line = 0;
  int column = 0;
  std::string message;
};

class Diagnostics {
 public:
  void Error(const Location& where, absl::string_view message);
  void Warn(const Location& where, absl::string_view message);
  void Merge(const Diagnostics& other);

  bool ok() const { return errors_.empty(); }
  // True once further errors would be dropped, so the loader can stop looking.
  bool full() const;
  // INVALID_ARGUMENT with a line for each error, short enough for a gRPC status.
  absl::Status status() const;
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_DIAGNOSTICS_H_
