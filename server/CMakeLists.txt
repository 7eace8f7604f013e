statehive_library(expr expr PkgConfig::rapidjson)
statehive_library(machine machine statehive_expr PkgConfig::xxhash)
statehive_library(statechart statechart statehive_machine)
statehive_library(scxml scxml statehive_statechart)
statehive_library(statetree statetree statehive_machine)
statehive_library(behavior behavior statehive_machine)
statehive_library(formats formats statehive_scxml statehive_statetree statehive_behavior
  PkgConfig::yaml pugixml::pugixml)
statehive_library(store store RocksDB::rocksdb-shared PkgConfig::pq)
statehive_library(runtime runtime statehive_formats statehive_store)
statehive_library(convert convert statehive_runtime statehive_messages)
statehive_library(metrics metrics statehive_runtime prometheus-cpp::pull)
statehive_library(cluster cluster statehive_runtime statehive_peer_service OpenSSL::Crypto)
statehive_library(rpc rpc statehive_cluster statehive_convert statehive_metrics statehive_service
  statehive_grpc_health statehive_grpc_reflection_v1 statehive_grpc_reflection_v1alpha OpenSSL::SSL)
statehive_library(app app statehive_rpc CLI11::CLI11 spdlog::spdlog)
# GCC limits how much inlining may grow a unit, and a unity build reaches that before the hot paths.
foreach(hot expr machine statechart scxml statetree behavior runtime convert)
  target_compile_options(statehive_${hot} PRIVATE
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:--param=inline-unit-growth=200>)
endforeach()
statehive_program(statehive-server app/main.cc statehive_app)
