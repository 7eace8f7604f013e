// The only file that includes Boost, which is slow to compile.

#include "http/http_server.h"

#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <chrono>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "os/listener.h"

namespace statehive {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Error = boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;
using Clock = std::chrono::steady_clock;

// For a client to send a request's head, then its body, and to take a whole answer. It is longer
// than load balancers keep an idle connection.
constexpr std::chrono::seconds kPatience(75);
// Closing with a body unread would reset the connection before the client has read the refusal.
constexpr std::chrono::seconds kLinger(2);
constexpr size_t kMaxHeaderBytes = 32 << 10;
// The bodies of all requests under way, in units of the largest. Small ones are not counted.
constexpr size_t kMostLargeBodies = 16;
constexpr size_t kSmallBodyBytes = 16 << 10;

// What all connections share. Only the I/O thread changes it.
struct Shared {
  explicit Shared(HttpOptions given) : options(std::move(given)), aside(options.aside_threads) {}

  const HttpOptions options;
  size_t body_bytes = 0;

  asio::io_context io{1};
  asio::thread_pool aside;
};

class Connection final : public HttpExchange, public std::enable_shared_from_this<Connection> {
 public:
  // `tls` may be null.
  Connection(Shared& shared, int descriptor, std::shared_ptr<asio::ssl::context> tls)
      : shared_(shared),
        tls_context_(std::move(tls)),
        socket_(shared.io, {AF_INET6, IPPROTO_TCP}, descriptor),
        timer_(shared.io) {
    if (tls_context_ != nullptr) tls_.emplace(socket_, *tls_context_);
  }

  void Start() {
    deadline_ = Clock::now() + kPatience;
    WatchDeadline();
    if (!tls_.has_value()) return ReadHead();
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&Connection::ReadHead));
  }

  const HttpRequest& request() const override { return request_; }

  void Respond(HttpResponse response) override {
    Post([this, response = std::move(response)]() mutable { WriteWhole(std::move(response)); });
  }

  void Begin(HttpResponse first_piece, Done done) override {
    Post([this, first = std::move(first_piece), done = std::move(done)]() mutable {
      keeps_alive_ = false;
      const std::string head = HeadOf(first, "Transfer-Encoding: chunked");
      Send(head + Chunk(first.body), std::move(done));
    });
  }

  void Write(std::string piece, Done done) override {
    Post([this, chunk = Chunk(piece), done = std::move(done)]() mutable {
      Send(std::move(chunk), std::move(done));
    });
  }

  void End(std::string last_piece) override {
    Post([this, chunk = Chunk(last_piece)] {
      Send(chunk + "0\r\n\r\n", [this](bool) { Linger(); });
    });
  }

  void OnHangUp(absl::AnyInvocable<void()> callback) override {
    Post([this, callback = std::move(callback)]() mutable {
      keeps_alive_ = false;
      // A client that waits for its answer sends nothing more, so anything to read is the end.
      socket_.async_wait(Socket::wait_read,
                         [self = shared_from_this(),
                          callback = std::move(callback)](Error) mutable { callback(); });
    });
  }

  void RunAside(absl::AnyInvocable<void()> work) override {
    asio::post(shared_.aside, std::move(work));
  }

 private:
  static std::string Chunk(absl::string_view piece) {
    return piece.empty() ? "" : absl::StrCat(absl::Hex(piece.size()), "\r\n", piece, "\r\n");
  }

  void Post(absl::AnyInvocable<void()> work) {
    asio::post(shared_.io,
               [self = shared_from_this(), work = std::move(work)]() mutable { work(); });
  }

  // A handler that goes on with `next`, or deals with the error.
  std::function<void(Error)> Then(void (Connection::*next)()) {
    return [self = shared_from_this(), next](Error error) {
      error ? self->Fail(error) : (self.get()->*next)();
    };
  }

  void WithStream(auto use) { tls_.has_value() ? use(*tls_) : use(socket_); }

  // The timer is set again only when it goes off, which costs less than setting it for each
  // request.
  void WatchDeadline() {
    timer_.expires_at(std::min(deadline_, Clock::now() + kPatience));
    timer_.async_wait([weak = weak_from_this()](Error cancelled) {
      const std::shared_ptr<Connection> self = weak.lock();
      if (cancelled || self == nullptr) return;
      Clock::now() >= self->deadline_ ? self->Close() : self->WatchDeadline();
    });
  }

  void ReadHead() {
    deadline_ = Clock::now() + kPatience;
    request_ = {};
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    parser_->body_limit(shared_.options.max_body_bytes);
    WithStream([&](auto& stream) {
      http::async_read_header(stream, buffer_, *parser_,
                              [next = Then(&Connection::Screen)](Error e, size_t) { next(e); });
    });
  }

  void Screen() {
    const auto& head = parser_->get();
    request_.method = std::string(head.method_string());
    request_.path = std::string(head.target().substr(0, head.target().find('?')));
    for (const auto& field : head)
      request_.headers.emplace_back(field.name_string(), field.value());
    is_old_version_ = head.version() < 11;
    keeps_alive_ = head.keep_alive();
    std::optional<HttpResponse> answer = shared_.options.screen(request_);
    if (!answer.has_value() && !ReserveBody()) {
      answer = shared_.options.refuse(absl::UnavailableError(
          "the server is reading too many large requests; try again shortly"));
    }
    if (answer.has_value()) {
      keeps_alive_ &= parser_->is_done();
      return WriteWhole(*std::move(answer));
    }
    if (!absl::EqualsIgnoreCase(request_.header("Expect"), "100-continue")) return ReadBody();
    Send("HTTP/1.1 100 Continue\r\n\r\n", [this](bool ok) { ok ? ReadBody() : Close(); });
  }

  bool ReserveBody() {
    const size_t largest = shared_.options.max_body_bytes;
    const size_t size = parser_->is_done() ? 0 : parser_->content_length().value_or(largest);
    if (size <= kSmallBodyBytes) return true;
    if (shared_.body_bytes + size > kMostLargeBodies * largest) return false;
    shared_.body_bytes += reserved_bytes_ = size;
    return true;
  }

  void ReleaseBody() { shared_.body_bytes -= std::exchange(reserved_bytes_, 0); }

  void ReadBody() {
    deadline_ = Clock::now() + kPatience;
    // A small body has usually come with its head.
    Error error;
    parser_->eager(true);
    if (!parser_->is_done() && buffer_.size() > 0)
      buffer_.consume(parser_->put(buffer_.data(), error));
    if (error && error != http::error::need_more) return Fail(error);
    if (parser_->is_done()) return Handle();
    buffer_.reserve(64 << 10);  // Or Beast reads half a kilobyte at a time.
    WithStream([&](auto& stream) {
      http::async_read(stream, buffer_, *parser_,
                       [next = Then(&Connection::Handle)](Error e, size_t) { next(e); });
    });
  }

  void Handle() {
    deadline_ = Clock::time_point::max();
    request_.body = std::move(parser_->get().body());
    shared_.options.handle(shared_from_this());
  }

  void Fail(Error error) {
    const bool is_malformed = error.category() == Error(http::error::bad_method).category() &&
                              error != http::error::end_of_stream;
    if (!is_malformed) return Close();
    keeps_alive_ = false;
    WriteWhole(shared_.options.refuse(
        error == http::error::body_limit
            ? absl::ResourceExhaustedError(absl::StrCat("a request may have at most ",
                                                        shared_.options.max_body_bytes, " bytes"))
            : absl::InvalidArgumentError("this is not a request of HTTP/1.1: " + error.message())));
  }

  std::string HeadOf(HttpResponse& response, absl::string_view framing) {
    ReleaseBody();
    shared_.options.add_headers(request_, response.headers);
    const auto reason = http::obsolete_reason(http::int_to_status(response.status));
    std::string head = absl::StrCat("HTTP/1.1 ", response.status, " ", std::string(reason), "\r\n");
    for (const auto& [name, value] : response.headers)
      absl::StrAppend(&head, name, ": ", value, "\r\n");
    if (!keeps_alive_) head += "Connection: close\r\n";
    if (keeps_alive_ && is_old_version_) head += "Connection: keep-alive\r\n";
    absl::StrAppend(&head, framing, "\r\n\r\n");
    return head;
  }

  void WriteWhole(HttpResponse response) {
    deadline_ = Clock::now() + kPatience;
    std::string all = HeadOf(response, absl::StrCat("Content-Length: ", response.body.size()));
    if (request_.method != "HEAD") all += response.body;
    Send(std::move(all), [this](bool ok) { ok&& keeps_alive_ ? ReadHead() : Linger(); });
  }

  void Send(std::string bytes, Done done) {
    outgoing_ = std::move(bytes);
    WithStream([&](auto& stream) {
      asio::async_write(
          stream, asio::buffer(outgoing_),
          [self = shared_from_this(), done = std::move(done)](Error error, size_t) mutable {
            self->outgoing_ = std::string();
            done(!error);
          });
    });
  }

  void Linger() {
    Error ignored;
    ignored = socket_.shutdown(Socket::shutdown_send, ignored);
    deadline_ = Clock::now() + kLinger;
    WatchDeadline();
    Discard();
  }

  void Discard() {
    socket_.async_read_some(buffer_.prepare(kSmallBodyBytes),
                            [self = shared_from_this()](Error error, size_t) {
                              error ? self->Close() : self->Discard();
                            });
  }

  void Close() {
    ReleaseBody();
    Error ignored;
    ignored = socket_.close(ignored);
  }

  Shared& shared_;
  const std::shared_ptr<asio::ssl::context> tls_context_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  asio::steady_timer timer_;
  Clock::time_point deadline_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  size_t reserved_bytes_ = 0;
  std::string outgoing_;
  bool keeps_alive_ = false;
  bool is_old_version_ = false;
};

absl::Status SetUpTls(const HttpTls& options, asio::ssl::context& tls) {
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  Error error;
  error = tls.use_certificate_chain(asio::buffer(options.certificate), error);
  if (!error)
    error = tls.use_private_key(asio::buffer(options.key), asio::ssl::context::pem, error);
  if (!error && !options.client_authorities.empty()) {
    error = tls.add_certificate_authority(asio::buffer(options.client_authorities), error);
    tls.set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
    // Without this, OpenSSL fails a client that resumes its session.
    constexpr unsigned char kSessionContext[] = "statehive";
    SSL_CTX_set_session_id_context(tls.native_handle(), kSessionContext, sizeof(kSessionContext));
  }
  return error ? absl::InvalidArgumentError("cannot use TLS: " + error.message())
               : absl::OkStatus();
}

class AsioServer final : public HttpServer {
 public:
  explicit AsioServer(HttpOptions options)
      : shared_(std::move(options)), listener_(shared_.options.warn) {}
  ~AsioServer() override { Stop(); }

  absl::Status Start() {
    absl::Status status = ReplaceTls(shared_.options.tls);
    if (status.ok()) status = listener_.ListenOnTcp(shared_.options.address, /*detect_tls=*/false);
    if (!status.ok()) return status;
    thread_ = std::thread([this] {
      const auto work = asio::make_work_guard(shared_.io);
      shared_.io.run();
    });
    listener_.Start([this](int descriptor, Listener::Origin) {
      const std::lock_guard lock(tls_mutex_);
      asio::post(shared_.io, [connection = std::make_shared<Connection>(
                                  shared_, descriptor, tls_)] { connection->Start(); });
    });
    return absl::OkStatus();
  }

  int port() const override { return listener_.port(); }

  absl::Status ReplaceTls(const HttpTls& tls) override {
    if (tls.certificate.empty()) return absl::OkStatus();
    auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    absl::Status usable = SetUpTls(tls, *context);
    const std::lock_guard lock(tls_mutex_);
    if (usable.ok()) tls_ = std::move(context);
    return usable;
  }

  void Stop() override {
    listener_.Stop();
    listener_.HangUp();
    shared_.io.stop();
    if (thread_.joinable()) thread_.join();
    shared_.aside.join();
  }

 private:
  Shared shared_;
  std::mutex tls_mutex_;  // Guards `tls_`.
  std::shared_ptr<asio::ssl::context> tls_;
  Listener listener_;
  std::thread thread_;
};

}  // namespace

absl::string_view HttpRequest::header(absl::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (absl::EqualsIgnoreCase(key, name)) return value;
  }
  return "";
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(HttpOptions options) {
  auto server = std::make_unique<AsioServer>(std::move(options));
  if (absl::Status started = server->Start(); !started.ok()) return started;
  return server;
}

}  // namespace statehive
