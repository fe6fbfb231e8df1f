#!/bin/sh
# Installs what is missing, builds everything, and runs the tests: ./test.sh [CMAKE OPTION...]
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/cmake/setup.sh"

install_packages "$build_packages" "$test_packages"
build "$root/build" all "$@"
run_tests "$root/build"
