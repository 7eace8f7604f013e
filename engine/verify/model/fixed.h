// Says what a search does not vary, which is the small print of its verdict.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_FIXED_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_FIXED_H_

#include <string>
#include <vector>

#include "engine/verify/model/model.h"

namespace statehive::verify {

std::vector<std::string> ListWhatIsFixed(const Model& model);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_FIXED_H_
