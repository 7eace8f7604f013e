# The server and the command line. docs/deployment.md says how to run them.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/packages.sh scripts/
RUN scripts/packages.sh build
COPY CMakeLists.txt CMakePresets.json ./
COPY cmake cmake
COPY proto proto
COPY engine engine
COPY embed embed
COPY os os
COPY http http
COPY server server
COPY client client
RUN cmake --preset release --compile-no-warning-as-error \
      -DSTATEHIVE_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=ON \
 && cmake --build build --parallel "$(nproc)" --target statehive statehive-server \
 && strip build/bin/*

FROM ${BASE}
COPY scripts/packages.sh /tmp/
RUN /tmp/packages.sh runtime \
 && apt-get clean && rm -rf /tmp/packages.sh /var/lib/apt/lists/* \
 && groupadd --gid 10001 statehive \
 && useradd --uid 10001 --gid statehive --no-log-init --shell /usr/sbin/nologin statehive \
 && install -d -o statehive -g statehive /var/lib/statehive
COPY --from=build /src/build/bin/statehive /src/build/bin/statehive-server /usr/local/bin/
COPY examples/*.yaml examples/*.scxml /usr/share/statehive/examples/

# Off loopback, so the server makes a token and keeps it in the store's folder.
ENV STATEHIVE_LISTEN=0.0.0.0:50051 \
    STATEHIVE_METRICS_LISTEN=0.0.0.0:9464 \
    STATEHIVE_SOCKET=/tmp/statehive.sock \
    STATEHIVE_STORE=/var/lib/statehive/store \
    STATEHIVE_DEFINITIONS=/usr/share/statehive/examples
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/statehive
VOLUME /var/lib/statehive
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["statehive", "--server", "unix:/tmp/statehive.sock", "health", "--timeout", "3s"]
ENTRYPOINT ["statehive-server"]
