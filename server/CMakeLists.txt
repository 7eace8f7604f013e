statehive_library(store store)
statehive_library(rocksdb store/rocksdb statehive_store RocksDB::rocksdb-shared)
statehive_library(postgres store/postgres statehive_store statehive_os PkgConfig::pq)
statehive_library(hive "journal;dispatch;hive;query" statehive_world statehive_store statehive_os)
statehive_library(metrics metrics statehive_hive prometheus-cpp::pull)
statehive_library(cluster cluster statehive_hive statehive_postgres statehive_peer_service
  OpenSSL::Crypto)
statehive_library(rpc rpc statehive_cluster statehive_mapping statehive_metrics statehive_service
  statehive_grpc_health statehive_grpc_reflection_v1 statehive_grpc_reflection_v1alpha OpenSSL::SSL)
statehive_library(app app statehive_rpc statehive_rocksdb CLI11::CLI11 spdlog::spdlog)
statehive_program(statehive-server app/main.cc statehive_app)
