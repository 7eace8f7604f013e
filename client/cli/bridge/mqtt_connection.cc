#include "client/cli/bridge/mqtt_connection.h"

#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/lib/target.h"

namespace statehive::cli {
namespace {

constexpr int kKeepAliveSeconds = 60;
constexpr int kMomentMilliseconds = 100;
constexpr absl::Duration kTimeToGreet = absl::Seconds(10);
// How many messages the broker may send ahead of their acknowledgements, and so the largest batch.
constexpr uint16_t kMostUnacknowledged = 2000;
constexpr int kAtLeastOnce = 1;

absl::Status StatusOfMqtt(int error, absl::string_view detail = "") {
  if (error == MOSQ_ERR_SUCCESS) return absl::OkStatus();
  const char* cause = error == MOSQ_ERR_ERRNO ? std::strerror(errno) : mosquitto_strerror(error);
  const bool is_the_message = error == MOSQ_ERR_INVAL || error == MOSQ_ERR_MALFORMED_UTF8 ||
                              error == MOSQ_ERR_PAYLOAD_SIZE || error == MOSQ_ERR_OVERSIZE_PACKET ||
                              error == MOSQ_ERR_QOS_NOT_SUPPORTED ||
                              error == MOSQ_ERR_NOT_SUPPORTED;
  return {
      is_the_message ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnavailable,
      absl::StrCat("MQTT: ", absl::StripSuffix(cause, "."), detail.empty() ? "" : ": ", detail)};
}

absl::Status StatusOfReason(int reason) {
  if (reason < MQTT_RC_UNSPECIFIED) return absl::OkStatus();
  const bool may_pass = reason == MQTT_RC_UNSPECIFIED || reason == MQTT_RC_SERVER_UNAVAILABLE ||
                        reason == MQTT_RC_SERVER_BUSY || reason == MQTT_RC_QUOTA_EXCEEDED ||
                        reason == MQTT_RC_CONNECTION_RATE_EXCEEDED;
  return {may_pass ? absl::StatusCode::kUnavailable : absl::StatusCode::kPermissionDenied,
          absl::StrCat("the broker says: ", mosquitto_reason_string(reason))};
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

MqttBroker::MqttBroker(const Setting& settings) {
  settings.Allow({"url", "username", "password", "ca", "client_cert", "client_key", "plaintext",
                  "dead_letters"});
  const std::string url = settings["url"].Required().Text();
  absl::string_view address = absl::StripSuffix(url, "/");
  has_tls = absl::ConsumePrefix(&address, "mqtts://");
  const bool has_scheme = has_tls || absl::ConsumePrefix(&address, "mqtt://");
  const size_t colon = absl::EndsWith(address, "]") ? absl::string_view::npos : address.rfind(':');
  host = std::string(absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
  port = has_tls ? 8883 : 1883;
  if (colon != absl::string_view::npos && !absl::SimpleAtoi(address.substr(colon + 1), &port))
    port = 0;
  const bool is_host = !host.empty() && host.find_first_of("/@") == std::string::npos;
  if (settings["url"] && (!has_scheme || !is_host || port < 1 || port > UINT16_MAX))
    settings["url"].Fail("expected mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS");
  authorities = settings["ca"].Path();
  certificate = settings["client_cert"].Path();
  key = (certificate.empty() ? settings["client_key"] : settings["client_key"].Required()).Path();
  if (!has_tls && !(authorities.empty() && certificate.empty()))
    settings["url"].Fail("with certificates, the URL starts with mqtts://");
  password = settings["password"].Secret();
  username = (password.empty() ? settings["username"] : settings["username"].Required()).Text();
  if (!password.empty() && !has_tls && !settings["plaintext"].Switch() &&
      !client::IsLocalTarget(address)) {
    settings["password"].Fail(
        "this would cross the network unencrypted; use mqtts://, or allow that with plaintext: "
        "true");
  }
}

absl::StatusOr<std::unique_ptr<MqttConnection>> MqttConnection::Open(
    const MqttBroker& broker, const std::string& client_id, const client::Cancellation& stop) {
  [[maybe_unused]] static const int kStarted = mosquitto_lib_init();
  std::unique_ptr<MqttConnection> connection(new MqttConnection());
  absl::Status status = connection->Connect(broker, client_id);
  const absl::Time deadline = absl::Now() + kTimeToGreet;
  // Read no further than the greeting, since a kept session's messages follow it at once.
  const auto is_waiting = [&] { return !connection->greeting_.has_value(); };
  while (status.ok() && is_waiting()) {
    if (stop.cancelled()) return absl::CancelledError();
    status =
        absl::Now() < deadline ? connection->Flush() : absl::UnavailableError("it does not answer");
    if (status.ok()) status = connection->Read(is_waiting);
  }
  if (!is_waiting() && !connection->greeting_->ok()) status = *connection->greeting_;
  if (status.ok()) return connection;
  return absl::Status(status.code(), absl::StrCat("cannot connect to the broker at ", broker.host,
                                                  ":", broker.port, ": ", status.message()));
}

MqttConnection::~MqttConnection() { mosquitto_destroy(handle_); }

absl::Status MqttConnection::Connect(const MqttBroker& broker, const std::string& client_id) {
  handle_ = mosquitto_new(OrNull(client_id), /*clean_session=*/client_id.empty(), this);
  if (handle_ == nullptr) return StatusOfMqtt(MOSQ_ERR_ERRNO);
  // With this, the library queues packets in place of writing them at once.
  mosquitto_threaded_set(handle_, true);
  mosquitto_int_option(handle_, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
  mosquitto_int_option(handle_, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_username_pw_set(handle_, OrNull(broker.username), OrNull(broker.password));
  SetCallbacks();
  if (broker.has_tls) {
    // This folder has the system's authorities.
    const char* folder = broker.authorities.empty() ? "/etc/ssl/certs" : nullptr;
    const int error = mosquitto_tls_set(handle_, OrNull(broker.authorities), folder,
                                        OrNull(broker.certificate), OrNull(broker.key), nullptr);
    if (error != MOSQ_ERR_SUCCESS) return StatusOfMqtt(error);
  }
  mosquitto_property* properties = nullptr;
  mosquitto_property_add_int16(&properties, MQTT_PROP_RECEIVE_MAXIMUM, kMostUnacknowledged);
  if (!client_id.empty())
    mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL, UINT32_MAX);
  const int error = mosquitto_connect_bind_v5(handle_, broker.host.c_str(), broker.port,
                                              kKeepAliveSeconds, nullptr, properties);
  absl::Status status = StatusOfMqtt(error, library_error_);
  mosquitto_property_free_all(&properties);
  return status;
}

void MqttConnection::SetCallbacks() {
  using Properties = const mosquitto_property*;
  static constexpr auto kSelf = [](void* self) { return static_cast<MqttConnection*>(self); };
  mosquitto_connect_v5_callback_set(handle_,
                                    [](mosquitto*, void* self, int reason, int, Properties) {
                                      kSelf(self)->greeting_ = StatusOfReason(reason);
                                      // The library formats a line for each packet if it has
                                      // anywhere to log.
                                      mosquitto_log_callback_set(kSelf(self)->handle_, nullptr);
                                    });
  mosquitto_log_callback_set(handle_, [](mosquitto*, void* self, int level, const char* line) {
    if (level == MOSQ_LOG_ERR) kSelf(self)->library_error_ = line;
  });
  mosquitto_message_callback_set(
      handle_, [](mosquitto*, void* self, const mosquitto_message* message) {
        const absl::string_view payload(static_cast<const char*>(message->payload),
                                        message->payloadlen);
        kSelf(self)->has_read_message_ = true;
        if (kSelf(self)->on_message) kSelf(self)->on_message(message->topic, payload);
      });
  mosquitto_publish_v5_callback_set(handle_,
                                    [](mosquitto*, void* self, int number, int reason, Properties) {
                                      kSelf(self)->on_answer(number, StatusOfReason(reason));
                                    });
  mosquitto_subscribe_callback_set(handle_,
                                   [](mosquitto*, void* self, int number, int, const int* reasons) {
                                     kSelf(self)->on_answer(number, StatusOfReason(reasons[0]));
                                   });
}

absl::StatusOr<int> MqttConnection::Subscribe(const std::string& filter) {
  int number = 0;
  // A retained message is old news, and would come again with each connection.
  const int error = mosquitto_subscribe_v5(handle_, &number, filter.c_str(), kAtLeastOnce,
                                           MQTT_SUB_OPT_SEND_RETAIN_NEVER, nullptr);
  if (error != MOSQ_ERR_SUCCESS) return StatusOfMqtt(error);
  return number;
}

absl::StatusOr<int> MqttConnection::Publish(const std::string& topic, absl::string_view payload,
                                            bool retain) {
  int number = 0;
  const int error =
      mosquitto_publish_v5(handle_, &number, topic.c_str(), static_cast<int>(payload.size()),
                           payload.data(), kAtLeastOnce, retain, nullptr);
  if (error != MOSQ_ERR_SUCCESS) return StatusOfMqtt(error);
  return number;
}

absl::Status MqttConnection::Read(const std::function<bool()>& wants_more) {
  const int16_t events = POLLIN | (mosquitto_want_write(handle_) ? POLLOUT : 0);
  // Unless the last read came up empty, TLS may hold bytes that poll cannot see.
  if (pollfd socket{mosquitto_socket(handle_), events}; is_drained_)
    poll(&socket, 1, kMomentMilliseconds);
  for (is_drained_ = false; !is_drained_ && wants_more();) {
    errno = 0;
    has_read_message_ = false;
    if (const int error = mosquitto_loop_read(handle_, 1))
      return StatusOfMqtt(error, library_error_);
    if (mosquitto_socket(handle_) < 0) return StatusOfMqtt(MOSQ_ERR_CONN_LOST);
    // Queueing a message's acknowledgement also sets EAGAIN, once the library's wake-up pipe is
    // full.
    is_drained_ = errno == EAGAIN && !has_read_message_;
  }
  return absl::OkStatus();
}

absl::Status MqttConnection::Flush() {
  // The library writes each packet alone. Held back like this, they share segments.
  const auto hold_back = [&](int on) {
    setsockopt(mosquitto_socket(handle_), IPPROTO_TCP, TCP_CORK, &on, sizeof(on));
  };
  hold_back(1);
  const int error = mosquitto_loop_write(handle_, 1);
  if (error == MOSQ_ERR_SUCCESS) hold_back(0);
  return StatusOfMqtt(error != MOSQ_ERR_SUCCESS ? error : mosquitto_loop_misc(handle_),
                      library_error_);
}

}  // namespace statehive::cli
