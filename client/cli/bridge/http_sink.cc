// Sends each parcel as an HTTP request, signed as in the Standard Webhooks specification.

#include <curl/curl.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/bridge/payloads.h"
#include "client/lib/messages.h"
#include "client/lib/target.h"
#include "engine/base/text.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

constexpr size_t kHttpLanes = 8;  // Requests under way for one delivery.
constexpr absl::Duration kLongestRetryAfter = absl::Hours(1);

using CurlHandle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

absl::Status InsertInUrl(std::string& url, absl::string_view value) {
  // No escape keeps a server from reading these as a step up, or as the collection itself.
  if (!absl::StrContains(url, '?') && value.find_first_not_of('.') == absl::string_view::npos)
    return absl::InvalidArgumentError(absl::StrCat(Quote(value), " cannot be part of a path"));
  url += PercentEncode(value, IsUnreservedInUrls);
  return absl::OkStatus();
}

// A refusal of the bridge itself, such as 401, passes once someone has mended its cause.
bool MayPass(int64_t status) {
  return status >= 500 || status == 401 || status == 403 || status == 408 || status == 425 ||
         status == 429;
}

struct WebRequest {
  std::string url;
  std::string id;
  std::string body;
  const char* content_type;
  std::string traceparent;
};

struct WebAnswer {
  std::string failure;  // If none came.
  int64_t status = 0;
  std::string body;
  bool is_cut = false;
  absl::Duration retry_after;
};

class HttpSink final : public ParcelSink {
 public:
  HttpSink(const Setting& to, FormulaNames names, RouteLog& log)
      : url_(to["http"], names),
        body_(to["body"], names),
        id_(to["id"], names),
        method_(to["method"].Text("POST")),
        timeout_(to["timeout"].Duration(absl::Seconds(30))),
        authorities_(to["ca"].Path()),
        certificate_(to["client_cert"].Path()),
        key_(to["client_key"].Path()),
        log_(log) {
    [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    to.Allow({"http", "method", "headers", "body", "id", "sign_with", "timeout", "ca",
              "client_cert", "client_key", "plaintext"});
    to["id"].Text();
    if (!std::ranges::all_of(method_, absl::ascii_isupper))
      to["method"].Fail("expected a method, such as PUT");
    const bool is_private = ReadUrl(to["http"]) || to["plaintext"].Switch();
    for (const Setting& header : to["headers"].Children()) ReadHeader(header, is_private);
    const std::string secret = to["sign_with"].Secret();
    signing_key_ = secret;
    if (absl::StartsWith(secret, "whsec_") &&
        !absl::Base64Unescape(secret.substr(6), &signing_key_))
      to["sign_with"].Fail("after whsec_, a key is in base64");
  }

  absl::Status Deliver(absl::Span<Parcel* const> parcels,
                       const client::Cancellation& stop) override {
    std::array<std::vector<Parcel*>, kHttpLanes> lanes;
    for (Parcel* parcel : parcels)
      lanes[std::hash<std::string>()(parcel->key) % kHttpLanes].push_back(parcel);
    std::atomic<bool> is_whole = true;
    const auto send = [&](const std::vector<Parcel*>& lane) {
      if (!std::ranges::all_of(lane, [&](Parcel* parcel) { return Send(*parcel, stop); }))
        is_whole = false;
    };
    std::vector<std::jthread> threads;
    for (const std::vector<Parcel*>& lane : lanes) {
      if (lane.size() == parcels.size()) {
        send(lane);
      } else if (!lane.empty()) {
        threads.emplace_back(send, std::cref(lane));
      }
    }
    threads.clear();
    return is_whole ? absl::OkStatus() : absl::CancelledError();
  }

 private:
  // Gives whether nobody on the network can read what is sent.
  bool ReadUrl(const Setting& setting) {
    absl::string_view rest = url_.FixedStart();
    const bool has_tls = absl::ConsumePrefix(&rest, "https://");
    const bool has_scheme = has_tls || absl::ConsumePrefix(&rest, "http://");
    const size_t end = rest.find_first_of("/?");
    host_ = std::string(rest.substr(0, end));
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    if (end == absl::string_view::npos && url_.FixedStart() != setting.Text()) {
      setting.Fail("a message may not choose the host; ${…} goes in the path or the query");
    } else if (!has_scheme || curl_url_set(parsed.get(), CURLUPART_URL, url_.FixedText().c_str(),
                                           0) != CURLUE_OK) {
      setting.Fail("expected a URL that starts with http:// or https://");
    } else if (absl::StrContains(host_, '@')) {
      setting.Fail("keep a secret out of the URL: give the header Authorization");
    }
    is_local_ = client::IsLocalTarget(host_);
    return has_tls || is_local_;
  }

  void ReadHeader(const Setting& header, bool is_private) {
    const std::string& name = header.node().key;
    const bool is_secret = header.node().kind == DocumentNode::Kind::kMap;
    const std::string value = is_secret ? header.Secret() : header.Text();
    if (name.empty() || !std::ranges::all_of(name, IsUnreservedInUrls) ||
        std::ranges::any_of(value, absl::ascii_iscntrl) ||
        (!is_secret && absl::StrContains(value, "${"))) {
      header.Fail(
          "a header is NAME: TEXT on one line, or NAME: {env: VARIABLE}, or NAME: {file: PATH}");
    }
    if (is_secret && !is_private)
      header.Fail(
          "this would cross the network unencrypted; use https://, or allow that with plaintext: "
          "true");
    has_content_type_ |= absl::EqualsIgnoreCase(name, "Content-Type");
    headers_.push_back(absl::StrCat(name, ": ", value));
  }

  absl::StatusOr<WebRequest> RequestFor(const Parcel& parcel) const {
    absl::StatusOr<std::string> url = url_.Text(parcel.values, InsertInUrl);
    if (!url.ok()) return url.status();
    const absl::StatusOr<std::string> id = id_ ? id_.Text(parcel.values) : parcel.id;
    if (!id.ok()) return id.status();
    const absl::StatusOr<Value> body =
        body_ ? body_.Evaluate(parcel.values) : parcel.for_other_systems();
    if (!body.ok()) return body.status();
    // The specification keeps dots out of an id, since they part what is signed.
    const auto plain = [](unsigned char c) {
      return c != '.' && (c == '/' || c == '@' || IsUnreservedInUrls(c));
    };
    const bool is_cloud_event = !body_ && !parcel.cloud_event.is_undefined();
    return WebRequest{*std::move(url), id->empty() ? client::RandomId() : PercentEncode(*id, plain),
                      method_ == "GET" ? "" : ToJson(*body),
                      is_cloud_event ? "application/cloudevents+json" : "application/json",
                      parcel.traceparent};
  }

  // False if it was stopped before the parcel was settled.
  bool Send(Parcel& parcel, const client::Cancellation& stop) {
    const absl::StatusOr<WebRequest> request = RequestFor(parcel);
    parcel.refusal = request.status();
    for (int attempt = 1; request.ok(); ++attempt) {
      const WebAnswer answer = Try(*request, stop);
      if (answer.status / 100 == 2) {
        // The work is done, so an answer that cannot be read is no reason to fail it.
        const absl::StatusOr<Value> body = ReadPayload(answer.body);
        parcel.answer = answer.is_cut ? Value::Object() : body.value_or(Value::Object());
        if (answer.is_cut || !body.ok())
          log_.Warn(host_ + " gave an answer that is too large, or no text");
        break;
      }
      const std::string failure =
          answer.status == 0
              ? absl::StrCat("no answer from ", host_, ": ", answer.failure)
              : absl::StrCat(host_, " answered ", answer.status, " ", Quote(answer.body));
      if (answer.status != 0 && !MayPass(answer.status)) {
        parcel.refusal = absl::FailedPreconditionError(failure);
        break;
      }
      if (!log_.PauseAfter(failure, attempt, stop, answer.retry_after).ok()) return false;
    }
    return true;
  }

  std::vector<std::string> HeadersFor(const WebRequest& request) const {
    const std::string time = absl::StrCat(absl::ToUnixSeconds(absl::Now()));
    std::vector<std::string> headers = headers_;
    headers.insert(headers.end(), {"Idempotency-Key: " + request.id, "webhook-id: " + request.id,
                                   "webhook-timestamp: " + time, "Expect:"});
    if (!has_content_type_) headers.push_back(absl::StrCat("Content-Type: ", request.content_type));
    if (!request.traceparent.empty()) headers.push_back("traceparent: " + request.traceparent);
    if (signing_key_.empty()) return headers;
    const std::string content = absl::StrCat(request.id, ".", time, ".", request.body);
    std::array<unsigned char, 32> code{};
    HMAC(EVP_sha256(), signing_key_.data(), static_cast<int>(signing_key_.size()),
         reinterpret_cast<const unsigned char*>(content.data()), content.size(), code.data(),
         nullptr);
    headers.push_back("webhook-signature: v1," +
                      absl::Base64Escape(std::string(code.begin(), code.end())));
    return headers;
  }

  WebAnswer Try(const WebRequest& request, const client::Cancellation& stop) {
    CurlHandle handle = TakeHandle();
    CURL* const curl = handle.get();
    curl_slist* headers = nullptr;
    const absl::Cleanup free_headers = [&] { curl_slist_free_all(headers); };
    for (const std::string& header : HeadersFor(request))
      headers = curl_slist_append(headers, header.c_str());
    WebAnswer answer;
    curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (method_ != "GET") curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
    const CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_OK || answer.is_cut) {
      long status = 0;  // NOLINT(google-runtime-int): libcurl writes a long.
      curl_off_t seconds = 0;
      curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
      curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
      answer.status = status;
      answer.retry_after = std::min(absl::Seconds(seconds), kLongestRetryAfter);
    }
    answer.failure = curl_easy_strerror(result);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(handle));
    return answer;
  }

  // A handle keeps its connection open for the next request. It follows no redirect.
  CurlHandle TakeHandle() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      CurlHandle handle = std::move(idle_.back());
      idle_.pop_back();
      return handle;
    }
    CurlHandle handle(curl_easy_init(), curl_easy_cleanup);
    CURL* const curl = handle.get();
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method_.c_str());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "statehive/" STATEHIVE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, absl::ToInt64Milliseconds(timeout_));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, IsStopped);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, KeepBody);
    if (is_local_) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (!authorities_.empty()) {
      curl_easy_setopt(curl, CURLOPT_CAINFO, authorities_.c_str());
      curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    }
    if (!certificate_.empty()) curl_easy_setopt(curl, CURLOPT_SSLCERT, certificate_.c_str());
    if (!key_.empty()) curl_easy_setopt(curl, CURLOPT_SSLKEY, key_.c_str());
    return handle;
  }

  static int IsStopped(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<const client::Cancellation*>(stop)->cancelled() ? 1 : 0;
  }

  static size_t KeepBody(char* bytes, size_t, size_t size, void* kept) {
    WebAnswer& answer = *static_cast<WebAnswer*>(kept);
    answer.is_cut = answer.body.size() + size > kMaxValueBytes;
    if (!answer.is_cut) answer.body.append(bytes, size);
    return answer.is_cut ? 0 : size;
  }

  const Formula url_;
  const Formula body_;
  const Formula id_;
  const std::string method_;
  const absl::Duration timeout_;
  const std::string authorities_;
  const std::string certificate_;
  const std::string key_;
  RouteLog& log_;
  std::string host_;
  bool is_local_ = false;
  std::vector<std::string> headers_;
  bool has_content_type_ = false;
  std::string signing_key_;

  std::mutex mutex_;  // Guards `idle_`.
  std::vector<CurlHandle> idle_;
};

}  // namespace

std::unique_ptr<ParcelSink> MakeHttpSink(const Setting& to, const ParcelSource& source,
                                         RouteLog& log) {
  return std::make_unique<HttpSink>(to, source.names, log);
}

}  // namespace statehive::cli
