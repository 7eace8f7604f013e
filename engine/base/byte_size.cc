#include "engine/base/byte_size.h"

#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"

namespace statehive {

absl::StatusOr<uint64_t> ParseByteSize(absl::string_view text) {
  static constexpr std::array<std::pair<absl::string_view, double>, 9> kUnits = {{{"kib", 0x1p10},
                                                                                  {"mib", 0x1p20},
                                                                                  {"gib", 0x1p30},
                                                                                  {"tib", 0x1p40},
                                                                                  {"kb", 1e3},
                                                                                  {"mb", 1e6},
                                                                                  {"gb", 1e9},
                                                                                  {"tb", 1e12},
                                                                                  {"b", 1}}};
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  for (const auto& [unit, bytes] : kUnits) {
    absl::string_view number = lower;
    double count = 0;
    if (absl::ConsumeSuffix(&number, unit) && absl::SimpleAtod(number, &count) &&
        count * bytes >= 1 && count * bytes < 0x1p63) {
      return static_cast<uint64_t>(count * bytes);
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text), " is not a size; write it as 512MiB or 2GB"));
}

}  // namespace statehive
