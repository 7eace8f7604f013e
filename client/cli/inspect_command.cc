// `statehive inspect`.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/inspector/calls.h"
#include "client/cli/inspector/web_server.h"
#include "client/cli/view_commands.h"
#include "client/lib/messages.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

// Short, since the page shows an outage only once a call has failed.
constexpr absl::Duration kInspectorCallTimeout = absl::Seconds(3);

std::filesystem::path InspectorKeyPath() {
  const std::string state = absl::StrCat(absl::NullSafeStringView(std::getenv("XDG_STATE_HOME")));
  const std::string home = absl::StrCat(absl::NullSafeStringView(std::getenv("HOME")));
  return (state.empty() ? home + "/.local/state" : state) + "/statehive/inspector-key";
}

// The key is kept from run to run, so that an open page goes on working after a restart. But
// between runs another user could take the port and get the key from that page, so one that guards
// what other users lack is for one run only.
std::string ReadOrMakeInspectorKey(const Arguments& arguments, Session& session) {
  std::string fresh = client::RandomId();
  if (!arguments.token.empty() || (arguments.tls.has_value() && !arguments.tls->key.empty()) ||
      arguments.server.starts_with("unix:")) {
    return fresh;
  }
  const std::filesystem::path path = InspectorKeyPath();
  std::string kept;
  std::ifstream(path) >> kept;
  if (kept.size() == fresh.size() && std::ranges::all_of(kept, absl::ascii_isxdigit)) return kept;
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
  const absl::Status saved =
      WriteFileAtomically(path, [&](AppendToFile append) { return append(fresh + "\n"); });
  if (!saved.ok()) {
    session.Note(absl::StrCat("statehive: the link is for this run only: ", saved.message()));
  }
  return fresh;
}

// After the #, so that the key is in no request line and no Referer.
std::string InspectorLink(int port, const std::string& key, const std::string& instance_id) {
  std::string link = absl::StrCat("http://127.0.0.1:", port, "/#key=", key);
  if (!instance_id.empty()) link += "&instance=";
  for (const char byte : instance_id) {
    const bool is_plain = absl::ascii_isalnum(byte) || byte == '-' || byte == '_';
    link += is_plain ? std::string(1, byte) : absl::StrFormat("%%%02X", static_cast<uint8_t>(byte));
  }
  return link;
}

}  // namespace

absl::Status Inspect(const Arguments& arguments, Session& session) {
  // A wrong address or token is better reported here than in the browser.
  if (const auto stats = session.client().GetStats(); !stats.ok()) return stats.status();
  const client::Client client =
      session.client().WithTimeout(arguments.timeout.value_or(kInspectorCallTimeout));
  WebServerOptions options{.port = arguments.view.port,
                           .key = ReadOrMakeInspectorKey(arguments, session)};
  options.call = [&](const std::string& name, const std::string& request) {
    absl::StatusOr<std::string> answer = AnswerInspectorCall(client, name, request);
    return absl::IsCancelled(answer.status()) ? absl::UnavailableError("the inspector is stopping")
                                              : answer;
  };
  options.on_listening = [&](int port) {
    const std::string link = InspectorLink(port, options.key, arguments.command.instance_id());
    google::protobuf::Struct json;
    (*json.mutable_fields())["url"].set_string_value(link);
    session.Note(absl::StrCat("Inspecting ", arguments.server, " until Ctrl-C. Open this link:"));
    session.Print(json, link + "\n");
    session.Flush().IgnoreError();  // It is reported at the end.
  };
  return ServeInspector(options, client.cancellation());
}

}  // namespace statehive::cli
