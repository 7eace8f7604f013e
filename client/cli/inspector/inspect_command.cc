// `statehive inspect`: serves the inspector's page on loopback, and prints a link to it.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/inspector/calls.h"
#include "client/cli/inspector/web_server.h"
#include "client/lib/messages.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

struct InspectOptions {
  std::string instance_id;
  int port = 9465;
};

// Kept short, because the page shows an outage only after a call has failed.
constexpr absl::Duration kInspectorCallTimeout = absl::Seconds(3);

std::filesystem::path InspectorKeyPath() {
  const std::string state = absl::StrCat(absl::NullSafeStringView(std::getenv("XDG_STATE_HOME")));
  const std::string home = absl::StrCat(absl::NullSafeStringView(std::getenv("HOME")));
  return (state.empty() ? home + "/.local/state" : state) + "/statehive/inspector-key";
}

// The key is saved between runs, so that an open page keeps working after a restart. But between
// runs another user could take the port and get the key from that page. So when the key guards
// access that other users lack (a token, a client key or a Unix socket), it is never saved.
std::string ReadOrMakeInspectorKey(CommandContext& context) {
  const GlobalOptions& globals = context.globals();
  std::string fresh = client::RandomId();
  if (!globals.token.empty() || (globals.tls.has_value() && !globals.tls->key.empty()) ||
      globals.server.starts_with("unix:")) {
    return fresh;
  }
  const std::filesystem::path path = InspectorKeyPath();
  std::string kept;
  std::istringstream(ReadFile(path, /*max_megabytes=*/1).value_or("")) >> kept;
  if (kept.size() == fresh.size() && std::ranges::all_of(kept, absl::ascii_isxdigit)) return kept;
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
  const absl::Status saved =
      WriteFileAtomically(path, [&](AppendToFile append) { return append(fresh + "\n"); });
  if (!saved.ok()) {
    context.Note(absl::StrCat("statehive: the link is for this run only: ", saved.message()));
  }
  return fresh;
}

// The key goes after the #, so that it appears in no request line and no Referer header.
std::string InspectorLink(int port, const std::string& key, const std::string& instance_id) {
  std::string link = absl::StrCat("http://127.0.0.1:", port, "/#key=", key);
  if (!instance_id.empty()) link += "&instance=";
  for (const char byte : instance_id) {
    const bool is_plain = absl::ascii_isalnum(byte) || byte == '-' || byte == '_';
    link += is_plain ? std::string(1, byte) : absl::StrFormat("%%%02X", static_cast<uint8_t>(byte));
  }
  return link;
}

absl::Status Inspect(const InspectOptions& options, CommandContext& context) {
  // Make one call first, to report a wrong address or token here and not in the browser.
  if (const auto stats = context.client().GetStats(); !stats.ok()) return stats.status();
  const client::Client client =
      context.client().WithTimeout(context.globals().timeout.value_or(kInspectorCallTimeout));
  WebServerOptions web{.port = options.port, .key = ReadOrMakeInspectorKey(context)};
  web.call = [&](const std::string& name, const std::string& request) {
    absl::StatusOr<std::string> answer = AnswerInspectorCall(client, name, request);
    // The page waits out an outage with what it has, and so it should a token's limit on its rate.
    if (client::IsOverload(answer.status()))
      answer = absl::UnavailableError(answer.status().message());
    return absl::IsCancelled(answer.status()) ? absl::UnavailableError("the inspector is stopping")
                                              : answer;
  };
  web.on_listening = [&](int port) {
    const std::string link = InspectorLink(port, web.key, options.instance_id);
    google::protobuf::Struct json;
    (*json.mutable_fields())["url"].set_string_value(link);
    context.Note(
        absl::StrCat("Inspecting ", context.globals().server, " until Ctrl-C. Open this link:"));
    context.Print(json, link + "\n");
    context.Flush().IgnoreError();  // main() reports a failed write at the end.
  };
  return ServeInspector(web, client.cancellation());
}

}  // namespace

void DeclareInspect(CommandLine& cli) {
  const CommandSpec inspect =
      cli.Add("inspect", "Serve a live inspector to your browser", "inspect\ninspect door-17");
  InspectOptions& options = inspect.Handle(Inspect);
  inspect.Text("ID", "The instance to open", options.instance_id);
  const auto set_port = [&](int port) { options.port = port; };
  inspect.Int32("--port", absl::StrCat("On 127.0.0.1 (default ", options.port, "; 0 for any)"),
                set_port, 0, 65535);
}

}  // namespace statehive::cli
