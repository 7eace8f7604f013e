#!/usr/bin/env bash
# The one list of Debian 12 packages. Installs what is missing of the groups named:
#
#   scripts/packages.sh build test
#   scripts/packages.sh --list client    # only prints them
set -euo pipefail

declare -A groups=(
  # What statehive::client needs, and what statehive::server needs besides.
  [client]="libabsl-dev libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc"
  [server]="grpc-proto libboost1.81-dev libcli11-dev libcurl4-openssl-dev libmosquitto-dev
    libpq-dev libpugixml-dev librocksdb-dev libspdlog-dev libssl-dev libxxhash-dev libyaml-dev
    libzstd-dev pkgconf prometheus-cpp-dev rapidjson-dev"
  [test]="chromium chromium-driver curl faketime fish fonts-dejavu-core git graphviz iproute2 jq libgmock-dev
    libgtest-dev libmono-system-core4.0-cil mono-mcs mono-runtime
    mosquitto mosquitto-clients mypy openssl
    pgbouncer postgresql prometheus python3-grpcio python3-jsonschema
    python3-protobuf python3-pytest python3-selenium python3-yaml spin systemd zsh"
  [package]="dpkg-dev file"
  # To build the packages for Python and TypeScript, besides the group client and npm.
  [wheel]="python3-pip python3-protobuf python3-setuptools python3-venv python3-wheel"
  [lint]="clang-format-19 clang-tidy-19 git lua-check mypy node-typescript shellcheck"
  [fuzz]="clang-19 libclang-rt-19-dev llvm-19 python3-yaml"
  [bench]="qt6-scxml-dev redis-server tarantool wrk"
  # To cross-build the C library for Windows, and to run it.
  [windows]="cmake dpkg-dev g++-mingw-w64-x86-64-posix ninja-build pkgconf rapidjson-dev"
  [wine]="wine wine64"
  [node]="nodejs npm"
  # To try the image with no Docker engine, and the packages on a clean system.
  [image]="buildah debootstrap e2fsprogs git iproute2 qemu-system-x86"
  # The shared libraries of the two programs.
  [runtime]="ca-certificates libabsl20220623 libcurl4 libgrpc++1.51 libmosquitto1
    libpq5 libprometheus-cpp-pull1.0
    libprotobuf32 libpugixml1v5 librocksdb7.8 libspdlog1.10 libssl3 libxxhash0 libyaml-0-2
    libzstd1 tzdata"
)
groups[build]="g++ cmake ninja-build ccache mold tzdata ${groups[client]} ${groups[server]}"

only_list=false
if [[ ${1:-} == --list ]]; then
  only_list=true
  shift
fi

wanted=()
for group in "$@"; do
  for package in ${groups[$group]:?no such group; choose from: ${!groups[*]}}; do
    wanted+=("$package")
  done
done
if $only_list; then
  echo "${wanted[*]}"
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) || true
  [[ $status == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get. Going on as if these were installed: ${missing[*]}" >&2
  exit 0
fi

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

# The tests and benchmarks start their own servers, so leave no service.
if [[ " ${missing[*]} " == *" postgresql "* ]]; then
  no_cluster=/etc/postgresql-common/createcluster.d/statehive.conf
  trap '"${as_root[@]}" rm -f "$no_cluster"' EXIT
  "${as_root[@]}" mkdir -p "${no_cluster%/*}"
  echo "create_main_cluster = false" | "${as_root[@]}" tee "$no_cluster" >/dev/null
fi
# One unreachable source need not matter: the install says if it does.
"${as_root[@]}" apt-get --quiet update || true
"${as_root[@]}" apt-get --quiet install --yes --no-install-recommends "${missing[@]}"
for service in mosquitto pgbouncer prometheus redis-server tarantool; do
  [[ " ${missing[*]} " == *" $service "* ]] || continue
  "${as_root[@]}" systemctl disable "$service"
  [[ ! -d /run/systemd/system ]] || "${as_root[@]}" systemctl stop "$service"
done
