# shellcheck shell=sh
# Shared by run.sh, test.sh and .ci/run, which set $root to the checkout.

# shellcheck disable=SC2034 # The scripts that source this file use it.
build_packages="gcc libc6-dev cmake ninja-build pkg-config libavformat-dev libavcodec-dev
libavfilter-dev libavdevice-dev libswscale-dev libswresample-dev libopenblas-dev libyaml-dev libjansson-dev
libtiff-dev libexpat1-dev libmosquitto-dev libfreetype-dev libmicrohttpd-dev zlib1g-dev fonts-dejavu-core ffmpeg"
# shellcheck disable=SC2034
test_packages="libcmocka-dev openssl g++ groff-base python3-dev python3-numpy
python3-matplotlib gnuplot-nox parallel mosquitto mosquitto-clients chromium"

is_installed() {
    dpkg-query -W -f '${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'
}

# Takes lists of Debian packages. Where there is no apt it does nothing, and build names them.
install_packages() {
    needed_packages=$(echo "$*" | xargs)
    command -v apt-get >/dev/null || return 0
    set --
    for package in $needed_packages; do
        is_installed "$package" || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    echo "Installing $*" >&2
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    if [ -n "$as_root" ] && ! command -v sudo >/dev/null; then
        echo "As root, run: apt-get install $*" >&2
        return 1
    fi
    # One unreachable repository fails the update, though the others may have every package.
    $as_root apt-get -qq update </dev/null >&2 || true
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=120 \
        --no-install-recommends install "$@" </dev/null >/dev/null
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
    folder=$1 target=$2
    shift 2
    if [ ! -f "$folder/CMakeCache.txt" ] && command -v ninja >/dev/null; then
        set -- -G Ninja "$@"
    fi
    if ! cmake -S "${root:?}" -B "$folder" "$@" >/dev/null; then
        echo "kinegate needs these packages, by their Debian names: $needed_packages" >&2
        return 1
    fi
    cmake --build "$folder" --target "$target" --parallel "$(cores)" </dev/null >&2
}

cores() {
    nproc 2>/dev/null || getconf _NPROCESSORS_ONLN
}

# Twice the cores, because the live tests spend most of their time waiting.
run_tests() {
    (cd "$1" && ctest --output-on-failure --no-tests=error -j "$((2 * $(cores)))")
}
