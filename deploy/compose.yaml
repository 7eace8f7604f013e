# The server, the demo, Prometheus and Grafana. Start them, then open http://127.0.0.1:3000
#
#   docker compose -f deploy/compose.yaml up
#
# With --profile fleet, simulated elevators also report over MQTT, and an alarm opens a ticket at
# http://127.0.0.1:8080
#
# Nothing here asks for a password, so every port is published on loopback only.
name: statehive

services:
  server:
    build: ..
    image: statehive:0.1.0
    pull_policy: build
    environment:
      STATEHIVE_ALLOW_ANONYMOUS: "true"
      STATEHIVE_TRACK: light-1,light-2,light-3,door-1,door-2,door-3,guard-1,guard-2,guard-3,player-1,player-2,player-3,enemy-1,enemy-2,enemy-3,acceptor-1,acceptor-2,acceptor-3
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9464:9464
    volumes:
      - store:/var/lib/statehive
    restart: unless-stopped

  demo:
    image: statehive:0.1.0
    pull_policy: never
    entrypoint: [statehive, --server, "server:50051", --wait, demo]
    environment:
      no_proxy: server # Docker hands the host's proxy settings to every container.
    healthcheck:
      disable: true
    depends_on:
      server:
        condition: service_healthy
    restart: unless-stopped

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: docker.io/grafana/grafana:12.3.3
    environment:
      NO_PROXY: prometheus
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      # Or else Grafana's well-known first password would let anyone in as admin.
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/statehive.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      - prometheus
    restart: unless-stopped

  elevator-definition:
    profiles: [fleet]
    image: statehive:0.1.0
    pull_policy: never
    entrypoint: [statehive, --server, "server:50051", --wait, put, /fleet/elevator.yaml]
    environment:
      no_proxy: server
    volumes:
      - ../examples/fleet:/fleet:ro
    healthcheck:
      disable: true
    depends_on:
      server:
        condition: service_healthy

  bridge:
    profiles: [fleet]
    image: statehive:0.1.0
    pull_policy: never
    entrypoint: [statehive, --server, "server:50051", --wait, bridge, /fleet/bridge.yaml]
    environment:
      no_proxy: server,tickets
    volumes:
      - ./fleet:/fleet:ro
    healthcheck:
      disable: true
    depends_on:
      elevator-definition:
        condition: service_completed_successfully
    restart: unless-stopped

  broker:
    profiles: [fleet]
    image: docker.io/library/eclipse-mosquitto:2.0.22
    ports:
      - 127.0.0.1:1883:1883
    volumes:
      - ./fleet/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
    restart: unless-stopped

  devices:
    profiles: [fleet]
    image: docker.io/library/eclipse-mosquitto:2.0.22
    entrypoint: [sh, /fleet/devices.sh, -h, broker, -p, "1883"]
    init: true
    volumes:
      - ./fleet:/fleet:ro
    depends_on:
      - broker
    restart: unless-stopped

  tickets:
    profiles: [fleet]
    image: docker.io/library/python:3.13.5-alpine
    entrypoint: [python, /fleet/tickets.py, 0.0.0.0, "8080"]
    init: true
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./fleet:/fleet:ro
    restart: unless-stopped

volumes:
  store:
  prometheus:
