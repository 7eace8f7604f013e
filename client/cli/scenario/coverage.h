// What scenarios have reached of their definitions, summed over any number of runs.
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

  // Adds one run of a definition, with those that its tasks run.
  void Add(const Describable& definition, const Trail& trail);
  // By path.
  std::vector<File> ByFile() const;

 private:
  // Each run compiles its definitions afresh, so a part is known by how it is written: its line,
  // column, kind and label, and which use of those it is within its definition.
  using Part = std::tuple<int, int, std::string, std::string, int>;

  const std::string& PathOf(absl::string_view as_written);

  std::map<std::string, std::string> paths_;  // One spelling for each file.
  std::map<std::string, std::map<Part, bool>> reached_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_COVERAGE_H_
