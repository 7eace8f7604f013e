// JavaScript that runs in place of pieces of a chart's code, so that a chart in another language
// loads unchanged. It comes from the key `code` of the --with files:
//
//   code:
//     "lamp->lux < 40": lux < 40
//     helpers.py: function twice(n) { return 2 * n }
//
// A key is the code itself, or the `src` of a <script> or <data>. So when someone edits the code in
// the chart, the old stand-in no longer applies.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_STAND_INS_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_STAND_INS_H_

#include <string>

#include "absl/container/btree_map.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

class StandIns {
 public:
  // Adds the entries of `code`, which may be null. Of two for the same code, the later wins.
  void Read(NativeReader& reader, const DocumentNode* code);
  // Returns the stand-in for `code`, or null, and remembers that it was used.
  const Source* Use(absl::string_view code);
  // Returns the JavaScript of all stand-ins, for searching it for names.
  std::string AllCode() const;
  void WarnOfUnused(Diagnostics& diagnostics) const;

  // Returns the end of a refusal, which shows the binding that would replace `code`.
  static std::string Advice(absl::string_view code);

 private:
  struct Entry {
    Source source;
    bool used = false;
  };

  absl::btree_map<std::string, Entry> entries_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_STAND_INS_H_
