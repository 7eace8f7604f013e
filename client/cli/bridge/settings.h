// Reads the maps of a bridge's file. Mistakes are collected, each with its line and column, and the
// methods then give a stand-in, so that one run reports them all.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_SETTINGS_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_SETTINGS_H_

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "engine/base/diagnostics.h"
#include "engine/formats/document/document.h"

namespace statehive::cli {

// A cheap view of one node of the file, which may be absent.
class Setting {
 public:
  // The arguments outlive this and all that is read through it.
  Setting(absl::string_view path, const DocumentNode& root, Diagnostics& diagnostics)
      : path_(path), node_(&root), place_(&root), diagnostics_(&diagnostics) {}

  explicit operator bool() const { return node_ != nullptr; }
  const DocumentNode& node() const { return *place_; }
  Setting operator[](absl::string_view key) const;
  // The values of a map, or the items of a list. Anything else is a list of one.
  std::vector<Setting> Children() const;

  // Checks that this is absent, or a map with only these keys.
  void Allow(std::initializer_list<absl::string_view> keys) const;
  const Setting& Required() const;
  void Fail(absl::string_view cause) const;

  std::string Text(absl::string_view otherwise = "") const;
  bool Switch() const;
  int Count(int otherwise, int most) const;
  absl::Duration Duration(absl::Duration otherwise) const;
  // The path of a file that can be read. A relative one starts at the bridge's file.
  std::string Path() const;
  // Reads {env: NAME} or {file: PATH}. No error holds the secret.
  std::string Secret() const;

 private:
  absl::string_view path_;
  const DocumentNode* node_;
  const DocumentNode* place_;  // The node, or if it is absent, the map that lacks it.
  std::string key_;
  Diagnostics* diagnostics_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_SETTINGS_H_
