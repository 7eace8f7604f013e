// `statehive validate`: loads a definition, and reports its flaws and what it expects from clients.
#ifndef STATEHIVE_CLIENT_CLI_LOCAL_VALIDATE_COMMAND_H_
#define STATEHIVE_CLIENT_CLI_LOCAL_VALIDATE_COMMAND_H_

#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct ValidateOptions {
  bool strict = false;  // Whether a warning fails it.
  bool json = false;
};

// Prints its own errors, and gives whether the definition passed.
bool Validate(const v1::PutDefinitionRequest& request, const ValidateOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_LOCAL_VALIDATE_COMMAND_H_
