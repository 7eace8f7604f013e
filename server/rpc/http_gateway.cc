#include "server/rpc/http_gateway.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "http/connect.h"
#include "http/openapi.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

using google::protobuf::MethodDescriptor;

constexpr char kOpenApiPath[] = "/openapi.json";
// Larger messages are converted aside, so that they hold up no other call.
constexpr size_t kLargestQuickMessage = 32 << 10;

// The gRPC side of all calls. Once it is closed, no operation may be started on its queue.
struct Relay {
  explicit Relay(std::shared_ptr<grpc::Channel> channel) : stub(std::move(channel)) {}

  grpc::GenericStub stub;
  grpc::CompletionQueue queue;
  std::mutex mutex;  // Guards the rest.
  absl::flat_hash_set<grpc::ClientContext*> calls;
  bool is_closed = false;
};

// A tag of the relay's queue.
using RelayStep = absl::AnyInvocable<void(bool ok)>;

// One call, from its HTTP request to the end of its answer. It does one thing at a time.
class RelayedCall : public std::enable_shared_from_this<RelayedCall> {
 public:
  RelayedCall(Relay& relay, std::shared_ptr<HttpExchange> exchange, const MethodDescriptor& method,
              ConnectEncoding encoding)
      : relay_(relay), exchange_(std::move(exchange)), method_(method), encoding_(encoding) {
    const std::lock_guard lock(relay_.mutex);
    relay_.calls.insert(&context_);
  }
  ~RelayedCall() {
    const std::lock_guard lock(relay_.mutex);
    relay_.calls.erase(&context_);
  }

  // `path` outlives the call, since gRPC keeps a pointer to it.
  void Start(const std::string& path) {
    Convert(exchange_->request().body.size(), [this, &path] {
      const HttpRequest& request = exchange_->request();
      absl::StatusOr<std::string> message = encoding_.Decode(request.body, *method_.input_type());
      const absl::Status status = message.ok() ? PassHeaders(request) : message.status();
      if (!status.ok()) return End(status, /*is_overload=*/false);
      const grpc::Slice slice(*message);
      buffer_ = grpc::ByteBuffer(&slice, 1);
      method_.server_streaming() ? StartStream(path) : StartUnary(path);
    });
  }

 private:
  absl::Status PassHeaders(const HttpRequest& request) {
    for (const char* name : {"authorization", "traceparent"}) {
      const absl::string_view value = request.header(name);
      // gRPC aborts the program on a header that it cannot send.
      if (!value.empty() && std::ranges::all_of(value, absl::ascii_isprint))
        context_.AddMetadata(name, std::string(value));
    }
    const absl::string_view timeout = request.header("Connect-Timeout-Ms");
    if (timeout.empty()) return absl::OkStatus();
    uint64_t milliseconds = 0;
    if (timeout.size() > 10 || !absl::SimpleAtoi(timeout, &milliseconds))
      return absl::InvalidArgumentError("Connect-Timeout-Ms must be a number of up to 10 digits");
    context_.set_deadline(std::chrono::system_clock::now() +
                          std::chrono::milliseconds(milliseconds));
    return absl::OkStatus();
  }

  void Convert(size_t bytes, absl::AnyInvocable<void()> convert) {
    if (bytes <= kLargestQuickMessage) return convert();
    exchange_->RunAside(
        [self = shared_from_this(), convert = std::move(convert)]() mutable { convert(); });
  }

  // Starts an operation, which is given its tag, and goes on with `next` when that completes.
  void Operate(auto start, void (RelayedCall::*next)(bool ok)) {
    const std::lock_guard lock(relay_.mutex);
    if (relay_.is_closed) return;
    start(new RelayStep([self = shared_from_this(), next](bool ok) { (self.get()->*next)(ok); }));
  }

  void StartUnary(const std::string& path) {
    Operate(
        [&](void* tag) {
          unary_ = relay_.stub.PrepareUnaryCall(&context_, path, buffer_, &relay_.queue);
          unary_->StartCall();
          unary_->Finish(&answer_, &status_, tag);
        },
        &RelayedCall::Finished);
  }

  void StartStream(const std::string& path) {
    exchange_->OnHangUp([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->context_.TryCancel();
    });
    Operate(
        [&](void* tag) {
          stream_ = relay_.stub.PrepareCall(&context_, path, &relay_.queue);
          stream_->StartCall(tag);
        },
        &RelayedCall::WriteRequest);
  }

  void WriteRequest(bool /*ok*/) {
    Operate([&](void* tag) { stream_->WriteLast(buffer_, {}, tag); }, &RelayedCall::ReadNext);
  }

  // If an operation has failed, so will the read, and the call's status then says why.
  void ReadNext(bool /*ok*/) {
    Operate([&](void* tag) { stream_->Read(&answer_, tag); }, &RelayedCall::Pass);
  }

  void Pass(bool has_message) {
    if (!has_message)
      return Operate([&](void* tag) { stream_->Finish(&status_, tag); }, &RelayedCall::Finished);
    Convert(answer_.Length(), [this] {
      absl::StatusOr<std::string> piece = EncodeAnswer();
      if (!piece.ok()) {
        context_.TryCancel();
        return End(piece.status(), /*is_overload=*/false);
      }
      HttpExchange::Done done = [self = shared_from_this()](bool ok) {
        if (!ok) self->context_.TryCancel();
        self->ReadNext(ok);
      };
      if (std::exchange(has_begun_, true))
        return exchange_->Write(*std::move(piece), std::move(done));
      exchange_->Begin(ResponseWith(*std::move(piece)), std::move(done));
    });
  }

  void Finished(bool /*ok*/) {
    if (!status_.ok() || method_.server_streaming()) {
      return End({static_cast<absl::StatusCode>(status_.error_code()), status_.error_message()},
                 context_.GetServerTrailingMetadata().contains("statehive-overloaded"));
    }
    Convert(answer_.Length(), [this] {
      absl::StatusOr<std::string> body = EncodeAnswer();
      exchange_->Respond(body.ok() ? ResponseWith(*std::move(body)) : ConnectError(body.status()));
    });
  }

  void End(const absl::Status& status, bool is_overload) {
    if (has_begun_) return exchange_->End(encoding_.EncodeEnd(status, is_overload));
    if (status.ok() || encoding_.has_envelopes())
      return exchange_->Respond(ResponseWith(encoding_.EncodeEnd(status, is_overload)));
    HttpResponse response = ConnectError(status);
    if (is_overload) response.headers.emplace_back("Trailer-Statehive-Overloaded", "1");
    exchange_->Respond(std::move(response));
  }

  absl::StatusOr<std::string> EncodeAnswer() {
    grpc::Slice slice;
    const bool is_whole = answer_.DumpToSingleSlice(&slice).ok();
    answer_.Clear();
    if (!is_whole) return absl::InternalError("the answer is missing");
    return encoding_.Encode(std::string(slice.begin(), slice.end()), *method_.output_type());
  }

  HttpResponse ResponseWith(std::string body) const {
    return {.headers = {{"Content-Type", encoding_.response_type()}}, .body = std::move(body)};
  }

  Relay& relay_;
  const std::shared_ptr<HttpExchange> exchange_;
  const MethodDescriptor& method_;
  const ConnectEncoding encoding_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer buffer_;
  grpc::ByteBuffer answer_;
  grpc::Status status_;
  bool has_begun_ = false;
};

class ConnectGateway final : public HttpGateway {
 public:
  ConnectGateway(const RpcOptions& options, Gate& gate, std::shared_ptr<grpc::Channel> channel)
      : gate_(gate), callers_(options.http_callers), relay_(std::move(channel)) {
    const auto& service = *v1::Instance::descriptor()->file()->service(0);
    for (int index = 0; index < service.method_count(); ++index) {
      const MethodDescriptor* method = service.method(index);
      methods_[absl::StrCat("/", service.full_name(), "/", method->name())] = method;
    }
    const std::string& address = options.http_address;
    callers_.hosts.push_back(absl::AsciiStrToLower(address.substr(0, address.rfind(':'))));
    // Any page may ask for "any address", which leads to loopback.
    std::erase_if(callers_.hosts, [](auto& host) { return host == "0.0.0.0" || host == "[::]"; });
    thread_ = std::thread([this] {
      void* tag = nullptr;
      for (bool ok = false; relay_.queue.Next(&tag, &ok);)
        (*std::unique_ptr<RelayStep>(static_cast<RelayStep*>(tag)))(ok);
    });
  }

  ~ConnectGateway() override {
    if (server_ != nullptr) server_->Stop();
    std::unique_lock lock(relay_.mutex);
    relay_.is_closed = true;
    for (grpc::ClientContext* call : relay_.calls) call->TryCancel();
    lock.unlock();
    relay_.queue.Shutdown();
    thread_.join();
  }

  absl::Status Listen(const RpcOptions& options, size_t max_request_bytes) {
    auto server = HttpServer::Start({
        .address = options.http_address,
        .tls = {options.tls.certificate, options.tls.key, options.tls.client_authorities},
        .max_body_bytes = max_request_bytes,
        .screen = [this](const HttpRequest& request) { return Screen(request); },
        .handle = [this](std::shared_ptr<HttpExchange> exchange) { Handle(std::move(exchange)); },
        .refuse = ConnectError,
        .add_headers = [this](auto& request,
                              auto& headers) { callers_.AddCorsHeaders(request, headers); },
        .warn = options.warn,
    });
    if (!server.ok()) return server.status();
    server_ = *std::move(server);
    return absl::OkStatus();
  }

  int port() const override { return server_->port(); }
  absl::Status ReplaceTls(const TlsOptions& tls) override {
    return server_->ReplaceTls({tls.certificate, tls.key, tls.client_authorities});
  }

 private:
  static HttpResponse Refusal(int status, const absl::Status& error) {
    HttpResponse response = ConnectError(error);
    response.status = status;
    return response;
  }

  static std::optional<ConnectEncoding> EncodingOf(const HttpRequest& request,
                                                   const MethodDescriptor& method) {
    return ConnectEncoding::For(request.header("Content-Type"), method.server_streaming());
  }

  std::optional<HttpResponse> Screen(const HttpRequest& request) const {
    if (const absl::Status allowed = callers_.Check(request); !allowed.ok()) {
      return ConnectError(absl::PermissionDeniedError(
          absl::StrCat(allowed.message(), "; name it in --http-hosts or --http-origins")));
    }
    if (request.method == "OPTIONS") return HttpResponse();
    if (request.method == "GET" && request.path == kOpenApiPath)
      return HttpResponse{.headers = {{"Content-Type", kJsonContentType}}, .body = openapi_};
    const auto found = methods_.find(request.path);
    if (found == methods_.end()) {
      return Refusal(404, absl::UnimplementedError(absl::StrCat(
                              "there is no call ", Quote(request.path), "; see ", kOpenApiPath)));
    }
    if (request.method != "POST") {
      HttpResponse response = Refusal(405, absl::UnimplementedError("a call is a POST"));
      response.headers.emplace_back("Allow", "POST");
      return response;
    }
    return ScreenCall(request, *found->second);
  }

  std::optional<HttpResponse> ScreenCall(const HttpRequest& request,
                                         const MethodDescriptor& method) const {
    if (method.client_streaming()) {
      return ConnectError(absl::UnimplementedError(
          absl::StrCat(method.name(), " streams both ways, and so needs gRPC")));
    }
    if (!EncodingOf(request, method).has_value()) {
      return Refusal(415,
                     absl::InvalidArgumentError("send the header Content-Type: application/json"));
    }
    const absl::string_view compression = request.header("Content-Encoding");
    if (!compression.empty() && compression != "identity")
      return ConnectError(absl::UnimplementedError("a request cannot be compressed"));
    // The gRPC server checks too, but only once a stranger has made us read and convert the body.
    const absl::Status access =
        gate_.Check(method.name(), request.header("Authorization"), [] { return "HTTP"; }).status();
    return access.ok() ? std::nullopt : std::optional(ConnectError(access));
  }

  void Handle(std::shared_ptr<HttpExchange> exchange) {
    const auto& [path, method] = *methods_.find(exchange->request().path);
    const ConnectEncoding encoding = *EncodingOf(exchange->request(), *method);
    std::make_shared<RelayedCall>(relay_, std::move(exchange), *method, encoding)->Start(path);
  }

  Gate& gate_;
  AllowedCallers callers_;
  const std::string openapi_ = OpenApiDocument();
  absl::flat_hash_map<std::string, const MethodDescriptor*> methods_;  // By path.
  Relay relay_;
  std::unique_ptr<HttpServer> server_;  // Its queued work holds calls, which need the relay.
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpGateway>> HttpGateway::Start(
    const RpcOptions& options, Gate& gate, std::shared_ptr<grpc::Channel> channel,
    size_t max_request_bytes) {
  auto gateway = std::make_unique<ConnectGateway>(options, gate, std::move(channel));
  const absl::Status listening = gateway->Listen(options, max_request_bytes);
  if (listening.ok()) return gateway;
  return absl::UnavailableError(absl::StrCat("cannot serve HTTP on ", options.http_address, ": ",
                                             listening.message(),
                                             "; give another with --http-listen"));
}

}  // namespace statehive
