// The sources and sinks that a route can have. Each reads its settings, and connects only when it
// runs.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_ENDS_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_ENDS_H_

#include <memory>
#include <string>

#include "client/cli/bridge/mqtt_connection.h"
#include "client/cli/bridge/route.h"

namespace statehive::cli {

// mqtt_source.cc. It refuses a pattern that would take in the topic `dead_letters`.
std::unique_ptr<ParcelSource> MakeMqttSource(const Setting& from, const MqttBroker& broker,
                                             const std::string& dead_letters,
                                             const RouteParts& parts);
// task_source.cc
std::unique_ptr<ParcelSource> MakeTaskSource(const Setting& from, const RouteParts& parts);
// change_sources.cc. With `with_current`, each start also gives the states of all instances.
std::unique_ptr<ParcelSource> MakeActionSource(const Setting& from, const RouteParts& parts);
std::unique_ptr<ParcelSource> MakeStateSource(const Setting& from, bool with_current,
                                              const RouteParts& parts);

// event_sink.cc
std::unique_ptr<ParcelSink> MakeEventSink(const Setting& to, const ParcelSource& source,
                                          const RouteParts& parts);
// mqtt_sink.cc
std::unique_ptr<ParcelSink> MakeMqttSink(const Setting& topic, const Setting& body,
                                         FormulaNames names, bool retains, const MqttBroker& broker,
                                         RouteLog& log);
// http_sink.cc
std::unique_ptr<ParcelSink> MakeHttpSink(const Setting& to, const ParcelSource& source,
                                         RouteLog& log);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_ENDS_H_
