#!/usr/bin/env bash
# The one list of Debian 12 packages. Installs what is missing of the groups named:
#
#   scripts/packages.sh build test
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build pkgconf ccache mold protobuf-compiler protobuf-compiler-grpc
    libabsl-dev libcli11-dev libcpp-httplib-dev libgrpc++-dev libpq-dev libprotobuf-dev
    libpugixml-dev librocksdb-dev libspdlog-dev libxxhash-dev libyaml-dev prometheus-cpp-dev
    rapidjson-dev"
  [test]="chromium chromium-driver fonts-dejavu-core graphviz iproute2 libgmock-dev libgtest-dev
    openssl postgresql prometheus python3-grpcio python3-jsonschema python3-protobuf python3-pytest
    python3-selenium python3-yaml"
  [lint]="clang-format-19 clang-tidy-19 git mypy shellcheck"
  [bench]="qt6-scxml-dev"
  [node]="nodejs npm"
  # To build the image and run it with no Docker engine.
  [image]="buildah debootstrap"
  # The shared libraries of the two programs.
  [runtime]="libabsl20220623 libcpp-httplib0.11 libgrpc++1.51 libpq5 libprometheus-cpp-pull1.0
    libprotobuf32 libpugixml1v5 librocksdb7.8 libspdlog1.10 libxxhash0 libyaml-0-2"
)

missing=()
for group in "$@"; do
  for package in ${groups[$group]:?no such group; choose from: ${!groups[*]}}; do
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) || true
    [[ $status == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get. Going on as if these were installed: ${missing[*]}" >&2
  exit 0
fi

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable source need not matter: the install says if it does.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
