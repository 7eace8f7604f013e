// Reads what `statehive verify` is to verify: a definition, or the setup of a scenario file.
#ifndef STATEHIVE_CLIENT_CLI_VERIFY_SUBJECT_H_
#define STATEHIVE_CLIENT_CLI_VERIFY_SUBJECT_H_

#include <memory>
#include <string>
#include <vector>

#include "client/cli/scenario/scenario_file.h"
#include "engine/verify/model/model.h"

namespace statehive::cli {

struct Subject {
  std::vector<ScenarioFile::Use> uses;  // Where the model's definitions are.
  std::unique_ptr<const verify::Model> model;
};

// `tries` adds to what the files have under `try`.
absl::StatusOr<Subject> ReadSubject(const std::string& path,
                                    const std::vector<std::string>& with_paths,
                                    const std::vector<std::string>& tries);
// For a file whose definitions have been read. Without a setup, it has one instance of the first.
absl::StatusOr<Subject> MakeSubject(const ScenarioFile& file,
                                    const std::vector<DefinitionSource>& sources);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VERIFY_SUBJECT_H_
