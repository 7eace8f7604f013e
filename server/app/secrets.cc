#include "server/app/secrets.h"

#include <spdlog/spdlog.h>

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

void LogReload(const char* what, const absl::Status& status) {
  if (status.ok()) return spdlog::info("reloaded the {}", what);
  spdlog::error("keeping the old {}: {}", what, std::string(status.message()));
}

}  // namespace

Secrets::Secrets(TlsFiles tls)
    : gate_([](absl::string_view line) { spdlog::warn("{}", std::string(line)); }),
      tls_(std::move(tls)) {}

absl::Status Secrets::UseTokens(const SecretFile& file) {
  tokens_path_ = file.path;
  return file.path.empty() ? absl::OkStatus() : SetTokens(file, [] {});
}

absl::Status Secrets::SetTokens(const SecretFile& file, absl::FunctionRef<void()> follow_fences) {
  const absl::StatusOr<std::vector<TokenLine>> lines = ParseTokenFile(file.bytes);
  if (!lines.ok())
    return absl::InvalidArgumentError(absl::StrCat(file.path, ": ", lines.status().message()));
  gate_.SetTokens(*lines, follow_fences);
  return absl::OkStatus();
}

absl::Status Secrets::ReloadTls(RpcServer& rpc, MetricsServer& metrics) {
  TlsFiles next = tls_;
  for (SecretFile* file :
       {&next.certificate, &next.key, &next.client_authorities, &next.node_authorities}) {
    if (file->path.empty()) continue;
    absl::StatusOr<SecretFile> read = SecretFile::Read(file->path);
    if (!read.ok()) return read.status();
    *file = *std::move(read);
  }
  if (absl::Status replaced = rpc.ReplaceTls(next.contents()); !replaced.ok()) return replaced;
  const std::lock_guard lock(mutex_);
  tls_ = std::move(next);
  return metrics.ReplaceTls({tls_.certificate.bytes, tls_.key.bytes});
}

void Secrets::Reload(const Supervisor& supervisor, RpcServer& rpc, MetricsServer& metrics) {
  const bool has_tls = !tls_.certificate.path.empty();
  if (has_tls) LogReload("certificates", ReloadTls(rpc, metrics));
  if (!tokens_path_.empty()) {
    const absl::StatusOr<SecretFile> file = SecretFile::Read(tokens_path_);
    LogReload("tokens", file.ok() ? SetTokens(*file, [&] { supervisor.hive()->FollowFences(); })
                                  : file.status());
  } else if (!has_tls) {
    spdlog::warn(
        "ignoring SIGHUP: there are no tokens or certificates to reload, and SIGTERM stops the "
        "server");
  }
}

NodeTls Secrets::node_tls() const {
  const std::lock_guard lock(mutex_);
  const TlsOptions tls = tls_.contents();
  return {tls.certificate, tls.key,
          tls.node_authorities.empty() ? tls.client_authorities + "\n" + tls.certificate
                                       : tls.node_authorities};
}

}  // namespace statehive
