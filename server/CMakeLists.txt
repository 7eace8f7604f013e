statehive_library(store store)
statehive_library(rocksdb store/rocksdb statehive_store RocksDB::rocksdb-shared)
statehive_library(postgres store/postgres statehive_store statehive_os PkgConfig::pq)
statehive_library(hive "journal;dispatch;hive;query" statehive_world statehive_store statehive_os)
statehive_library(history history statehive_hive statehive_mapping PkgConfig::zstandard)
statehive_library(access access statehive_world statehive_os OpenSSL::Crypto)
statehive_library(metrics metrics statehive_history statehive_access statehive_http
  prometheus-cpp::pull)
statehive_library(cluster cluster statehive_hive statehive_postgres statehive_peer_service
  OpenSSL::Crypto)
statehive_library(handlers rpc/handlers statehive_cluster statehive_mapping statehive_metrics)
statehive_library(rpc rpc statehive_handlers statehive_service statehive_grpc_services statehive_http)
statehive_library(app app statehive_rpc statehive_rocksdb CLI11::CLI11 spdlog::spdlog)
statehive_program(statehive-server app/main.cc statehive_app)
