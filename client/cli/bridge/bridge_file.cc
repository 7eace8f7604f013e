#include "client/cli/bridge/bridge_file.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/output/read.h"

namespace statehive::cli {
namespace {

// A name becomes part of those of sessions, subscriptions and metrics.
void CheckBridgeName(const std::string& name, const Setting& where) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (name.size() > 48 || !std::ranges::all_of(name, is_plain))
    where.Fail("a name has up to 48 letters, digits, dashes and underscores");
}

class BridgeReader {
 public:
  BridgeReader(const Setting& file, const client::Client& client, const RouteLog::Writer& write)
      : file_(file), name_(file["name"].Required().Text()), client_(client), write_(write) {
    file.Allow({"name", "mqtt", "routes"});
    CheckBridgeName(name_, file["name"]);
    if (file["mqtt"]) broker_.emplace(file["mqtt"]);
  }

  std::vector<Route> ReadRoutes() {
    const Setting all = file_["routes"].Required();
    if (all && (all.node().kind != DocumentNode::Kind::kMap || all.Children().empty())) {
      all.Fail("expected a map from each route's name to its `from` and `to`");
      return {};
    }
    std::vector<Route> routes;
    for (const Setting& settings : all.Children()) {
      if (std::optional<Route> route = ReadRoute(settings)) routes.push_back(*std::move(route));
    }
    return routes;
  }

 private:
  std::optional<Route> ReadRoute(const Setting& settings) {
    settings.Allow({"from", "if", "to"});
    CheckBridgeName(settings.node().key, settings);
    auto log = std::make_unique<RouteLog>(settings.node().key, write_);
    const std::string name = absl::StrCat(name_, "-", log->route());
    const RouteParts parts{name, client_, *log};
    std::unique_ptr<ParcelSource> source = ReadSource(settings, parts);
    if (source == nullptr) return std::nullopt;
    std::unique_ptr<ParcelSink> sink = ReadSink(settings["to"], *source, parts);
    std::unique_ptr<ParcelSink> dead_letters;
    if (const Setting topic = file_["mqtt"]["dead_letters"])
      dead_letters = MakeMqttSink(topic, topic["body"], {}, /*retains=*/false, *broker_, *log);
    if (source->takes_refusals && settings["if"]) settings["if"].Fail("a task cannot be skipped");
    Formula condition = Formula::Condition(settings["if"], source->names);
    return Route{std::move(log), std::move(source), std::move(condition), std::move(sink),
                 std::move(dead_letters)};
  }

  std::unique_ptr<ParcelSource> ReadSource(const Setting& route, const RouteParts& parts) {
    const Setting from = route["from"];
    if (from["task"]) return MakeTaskSource(from, parts);
    if (from["actions"]) return MakeActionSource(from, parts);
    // A broker keeps the states, and may have lost them or never had them.
    if (from["states"]) return MakeStateSource(from, static_cast<bool>(route["to"]["mqtt"]), parts);
    if (!from["mqtt"]) from.Fail("a route's `from` needs one of: mqtt, task, actions, states");
    if (!from["mqtt"] || !HasBroker(from)) return nullptr;
    return MakeMqttSource(from, *broker_, file_["mqtt"]["dead_letters"].Text(), parts);
  }

  std::unique_ptr<ParcelSink> ReadSink(const Setting& to, const ParcelSource& source,
                                       const RouteParts& parts) {
    if (to["event"]) return MakeEventSink(to, source, parts);
    if (to["http"]) return MakeHttpSink(to, source, parts.log);
    if (!to["mqtt"]) to.Fail("a route's `to` needs one of: event, mqtt, http");
    if (!to["mqtt"] || !HasBroker(to)) return nullptr;
    to.Allow({"mqtt", "body"});
    return MakeMqttSink(to["mqtt"], to["body"], source.names, source.gives_states, *broker_,
                        parts.log);
  }

  bool HasBroker(const Setting& user) const {
    if (!broker_.has_value())
      user.Fail("this needs a broker; add mqtt: {url: …} at the top of the file");
    return broker_.has_value();
  }

  const Setting file_;
  const std::string name_;
  const client::Client& client_;
  const RouteLog::Writer& write_;
  std::optional<MqttBroker> broker_;
};

}  // namespace

absl::StatusOr<std::vector<Route>> ReadBridgeFile(const std::string& path,
                                                  const client::Client& client,
                                                  const RouteLog::Writer& write) {
  const absl::StatusOr<std::string> bytes = ReadSourceBytes(path);
  if (!bytes.ok()) return bytes.status();
  const absl::StatusOr<DocumentNode> root =
      (absl::EndsWithIgnoreCase(path, ".json") ? ReadJson : ReadYaml)(path, *bytes);
  if (!root.ok()) return root.status();
  Diagnostics diagnostics;
  std::vector<Route> routes =
      BridgeReader(Setting(path, *root, diagnostics), client, write).ReadRoutes();
  if (!diagnostics.ok()) return diagnostics.status();
  return routes;
}

}  // namespace statehive::cli
