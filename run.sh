#!/bin/sh
# Installs what is missing, builds kinegate, and annotates a video: ./run.sh [VIDEO [options]]
# With no video it takes a sample. The options are those of `kinegate run`.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/cmake/setup.sh"

install_packages "$build_packages"
build "$root/build" kinegate
# With no arguments, all that -y can replace is the sample's own result.
[ $# -gt 0 ] || set -- "$root/samples/rendered.mp4" -y
exec "$root/build/kinegate" run "$@"
