// Describes the API's HTTP side in OpenAPI 3.1, with the comments of statehive.proto.
#ifndef STATEHIVE_HTTP_OPENAPI_H_
#define STATEHIVE_HTTP_OPENAPI_H_

#include <string>

#include "absl/strings/string_view.h"

namespace statehive {

std::string OpenApiDocument();

// A FileDescriptorSet of statehive.proto, which the build puts in. The usual ones have no comments.
absl::string_view ApiDescriptorsWithComments();

}  // namespace statehive

#endif  // STATEHIVE_HTTP_OPENAPI_H_
