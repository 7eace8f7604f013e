// Works out from a definition all that its clients may do.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_ROLE_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_ROLE_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/verify/model/model.h"

namespace statehive::verify {

// `tries` adds to the definition's own `try`. Adds to `gaps` what cannot be tried in full.
absl::StatusOr<Role> MakeRole(const Problem::Definition& definition,
                              const std::vector<VerifySpec::Text>& tries,
                              std::set<std::string>& gaps);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_ROLE_H_
