// One connection to an MQTT 5 broker, driven by the thread that uses it.
//
// libmosquitto queues its acknowledgement of a message as it reads the message. Here nothing is
// written but in Flush(), so a caller that reads, makes the messages durable and then flushes
// acknowledges none too early.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_MQTT_CONNECTION_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_MQTT_CONNECTION_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/bridge/settings.h"
#include "client/lib/cancellation.h"

struct mosquitto;

namespace statehive::cli {

struct MqttBroker {
  // From the file's `mqtt`.
  explicit MqttBroker(const Setting& settings);

  std::string host;
  int port = 0;
  bool has_tls = false;
  std::string authorities;  // These three are paths.
  std::string certificate;
  std::string key;
  std::string username;
  std::string password;
};

// UNAVAILABLE from any method means that another connection may do better.
class MqttConnection {
 public:
  // The broker keeps the session of a `client_id`, with its messages, while it is away. With none,
  // it keeps nothing.
  static absl::StatusOr<std::unique_ptr<MqttConnection>> Open(const MqttBroker& broker,
                                                              const std::string& client_id,
                                                              const client::Cancellation& stop);
  ~MqttConnection();

  // These two queue a packet. `on_answer` then gets the number that they give.
  absl::StatusOr<int> Subscribe(const std::string& filter);
  absl::StatusOr<int> Publish(const std::string& topic, absl::string_view payload, bool retain);

  // Waits a moment for packets, and reads those that have come, for as long as `wants_more`.
  absl::Status Read(const std::function<bool()>& wants_more);
  absl::Status Flush();

  std::function<void(const char* topic, absl::string_view payload)> on_message;
  std::function<void(int number, const absl::Status& answer)> on_answer;

 private:
  MqttConnection() = default;
  absl::Status Connect(const MqttBroker& broker, const std::string& client_id);
  void SetCallbacks();

  mosquitto* handle_ = nullptr;
  std::optional<absl::Status> greeting_;  // The broker's answer to the connection.
  std::string library_error_;             // The last that libmosquitto has logged.
  bool has_read_message_ = false;
  bool is_drained_ = true;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_MQTT_CONNECTION_H_
