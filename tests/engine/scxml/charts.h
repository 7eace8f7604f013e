// Short SCXML charts for tests.
#ifndef STATEHIVE_TESTS_ENGINE_SCXML_CHARTS_H_
#define STATEHIVE_TESTS_ENGINE_SCXML_CHARTS_H_

#include <gmock/gmock.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {

using testing::HasSubstr;

inline std::string ScxmlText(absl::string_view body, absl::string_view attributes = "") {
  return absl::StrCat("<scxml xmlns='http://www.w3.org/2005/07/scxml' ", attributes, ">", body,
                      "</scxml>");
}

// Returns a definition called "test" whose chart holds `body`.
inline DefinitionSource Scxml(absl::string_view body, absl::string_view attributes = "") {
  return {{{"test.scxml", ScxmlText(body, attributes)}}};
}

// Returns the label of each <log> that ran, or its value as JSON if it has no label.
inline std::string Logged(const Report& report) {
  std::vector<std::string> entries;
  for (const v1::Change& change : report.changes()) {
    for (const auto& action : change.actions()) {
      const auto& fields = action.params().fields();
      if (fields.contains("label")) {
        entries.push_back(fields.at("label").string_value());
        continue;
      }
      const std::string json = StructAsJson(action.params());
      constexpr size_t kKeyLength = sizeof("{\"value\":") - 1;
      entries.push_back(fields.contains("value")
                            ? json.substr(kKeyLength, json.size() - kKeyLength - 1)
                            : "undefined");
    }
  }
  return absl::StrJoin(entries, " ");
}

// Starts a chart whose one state has `content` in its <onentry>. Returns what that logs, then the
// name of each event that follows.
inline std::string LoggedOnEntry(absl::string_view content, absl::string_view top = "") {
  return Logged(Scenario(
      Scxml(absl::StrCat(top, "<state id='s'><onentry>", content, "</onentry>",
                         "<transition event='*'><log expr='_event.name'/></transition></state>"))));
}

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_SCXML_CHARTS_H_
