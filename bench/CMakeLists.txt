statehive_program(statehive-bench "main.cc;fleet.cc;tags.cc" statehive_hive)
statehive_program(empty-grpc empty_grpc.cc statehive_client statehive_service)
statehive_program(wire-reader "wire_reader.cc;../tests/proto/protobuf_reader.cc" statehive_mapping)
statehive_program(task-workers task_workers.cc statehive_client)
