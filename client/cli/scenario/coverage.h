// Records which states, transitions and nodes the scenarios reached, over any number of runs.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_COVERAGE_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_COVERAGE_H_

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "engine/step/outline.h"
#include "engine/step/trail.h"

namespace statehive::cli {

class Coverage {
 public:
  struct Gap {
    std::string kind;  // state, transition or node.
    std::string label;
    int line = 0;
    int column = 0;
  };
  struct Count {
    int reached = 0;
    int total = 0;
  };
  struct File {
    std::string path;
    std::map<std::string, Count> counts;  // By kind.
    std::vector<Gap> gaps;                // In the order of the file.
  };

  // Adds one run of a definition, including the child machines that its tasks run.
  void Add(const Describable& definition, const Trail& trail);
  // The files, sorted by path.
  std::vector<File> ByFile() const;

 private:
  // Identifies a state, transition or node by its line, column, kind and label, and a count that
  // tells repeated uses in one definition apart. Pointers would not do, since each run compiles its
  // definitions afresh.
  using Part = std::tuple<int, int, std::string, std::string, int>;

  const std::string& PathOf(absl::string_view as_written);

  std::map<std::string, std::string> paths_;  // From a path as written to its normal form.
  std::map<std::string, std::map<Part, bool>> reached_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_COVERAGE_H_
