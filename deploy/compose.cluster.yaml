# Three nodes on PostgreSQL, with the demo, Prometheus and Grafana. Start them, open
# http://127.0.0.1:3000, and see what a node's death does:
#
#   docker compose -f deploy/compose.cluster.yaml up
#   docker compose -f deploy/compose.cluster.yaml kill node-2
#
# Nothing here asks for a password, so every port is published on loopback only.
name: statehive-cluster

x-node: &node
  image: statehive:0.1.0
  pull_policy: never
  environment:
    STATEHIVE_STORE: postgresql://statehive@postgres/statehive
    STATEHIVE_ALLOW_ANONYMOUS: "true"
    STATEHIVE_TRACK: light-1,light-2,light-3,door-1,door-2,door-3,guard-1,guard-2,guard-3,player-1,player-2,player-3,enemy-1,enemy-2,enemy-3,acceptor-1,acceptor-2,acceptor-3
  networks:
    default:
      aliases: [server] # So that the demo reaches whichever node is up.
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 1m # To hand its shards over.
  restart: unless-stopped

services:
  postgres:
    image: docker.io/library/postgres:15.14
    command: [postgres, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: statehive
      POSTGRES_HOST_AUTH_METHOD: trust
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, statehive]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

  # A node that listens on every address advertises its host name.
  node-1:
    <<: *node
    build: ..
    pull_policy: build
    hostname: node-1
    ports: [127.0.0.1:50051:50051]
  node-2:
    <<: *node
    hostname: node-2
    ports: [127.0.0.1:50052:50051]
  node-3:
    <<: *node
    hostname: node-3
    ports: [127.0.0.1:50053:50051]

  demo:
    image: statehive:0.1.0
    pull_policy: never
    entrypoint: [statehive, --server, "server:50051", --wait, demo]
    environment:
      no_proxy: server # Docker hands the host's proxy settings to every container.
    healthcheck:
      disable: true
    depends_on:
      node-1:
        condition: service_healthy
    restart: unless-stopped

  prometheus:
    extends: {file: compose.yaml, service: prometheus}
    command: [--config.file=/etc/prometheus/cluster.yml, --storage.tsdb.path=/prometheus]

  grafana:
    extends: {file: compose.yaml, service: grafana}

volumes:
  postgres:
  prometheus:
