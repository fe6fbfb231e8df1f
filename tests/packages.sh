#!/bin/bash
# Clones the last commit by its URL, and builds, installs and packages it. Then, with that source
# gone, the installed program and the .deb's each annotate a video, and the example builds on each.
# The Python package's tests run on the .deb's module, and on what each way of using pip installs.
# tests/packages.sh [CMAKE OPTION...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/cmake/setup.sh"
install_packages "$build_packages" git dpkg-dev file python3-dev python3-numpy
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() {
    "$@" || { echo "Not so: $*" >&2 && return 1; }
}

run_main_job() {
    "$prefix/bin/kinegate" run "$samples/city.mp4" --quiet
    expect [ "$(count_frames city.motion.mp4)" = "$(count_frames "$samples/city.mp4")" ]
}

count_frames() {
    ffprobe -v error -select_streams v -count_frames -show_entries stream=nb_read_frames -of csv "$1"
}

# shellcheck disable=SC2046 # pkg-config gives several words.
build_with_pkg_config() {
    cc "$samples/push.c" $(pkg-config --cflags --libs kinegate) -o pc_shared \
        -Wl,-rpath,"$(pkg-config --variable=libdir kinegate)"
    cc "$samples/push.c" -o pc_static \
        $(pkg-config --static --cflags --libs kinegate | sed s/-lkinegate/-l:libkinegate.a/)
}

build_with_cmake() {
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(push C)
find_package(kinegate 0.1 REQUIRED)
add_executable(cmake_shared $samples/push.c)
target_link_libraries(cmake_shared kinegate::kinegate)
add_executable(cmake_static $samples/push.c)
target_link_libraries(cmake_static kinegate::static)
END
    ln -s "$prefix/lib" lib # As /lib is a link to /usr/lib.
    cmake -G Ninja -DCMAKE_PREFIX_PATH="$PWD" . >/dev/null
    cmake --build . >/dev/null
}

run_examples() {
    ffmpeg -v error -i "$samples/rendered.mp4" -frames 26 -f rawvideo -pix_fmt gray frames.raw
    for example in {pc,cmake}_{shared,static}; do
        expect grep -q ' s: cross$' <<<"$("./$example" <frames.raw)"
        loads=$(ldd "$example" | grep -c "libkinegate.so.0 => $prefix/" || true)
        expect grep -qxE 'shared 1|static 0' <<<"${example#*_} $loads"
    done
}

use() (
    prefix=$work/$1 samples=$work/$1/share/doc/kinegate/samples
    cd "$(mktemp -d -p "$work")"
    # With no other folder to search, as for someone who has none of FFmpeg's headers.
    PKG_CONFIG_LIBDIR=$(dirname "$(find "$prefix" -name kinegate.pc)")
    export PKG_CONFIG_LIBDIR
    run_main_job
    build_with_pkg_config
    build_with_cmake
    run_examples
    echo "$1: the main job ran, and so did the example by pkg-config and CMake, shared and static"
)

test_python() (
    cd "$root/tests/python"
    expect grep -q "^$1/" <<<"$("$2" -B -c 'import kinegate; print(kinegate.__file__)')"
    KINEGATE=$1/bin/kinegate "$2" -B -W error -m unittest --quiet
)

# The build folder is kept, so that a second build of one source has nothing to compile.
pip() {
    PIP_ROOT_USER_ACTION=ignore SKBUILD_BUILD_DIR=build-wheel "$work/conda/bin/pip" --quiet "$@" \
        --no-build-isolation --no-index --no-deps
}

install_with_pip() {
    micromamba create --quiet --yes --prefix "$work/conda" --channel conda-forge python pip numpy scikit-build-core
    pip wheel ./source
    pip install ./source --prefix from-folder
    pip install "git+file://$root" --prefix from-git
    pip install kinegate-*-abi3-*.whl
}

git clone --quiet "file://$root" source
(root=$work/source && build source/build installable "$@" 2>build.log) || { cat build.log && false; }
cmake --install source/build --prefix "$work/installed" >/dev/null
cpack --config source/build/CPackConfig.cmake -B "$work" >/dev/null
install_with_pip
rm -rf source
use installed

package=$(echo "$work"/kinegate_*.deb)
apt-get --simulate install "$package" >/dev/null
for library in libavformat libavfilter libavdevice libopenblas; do
    expect grep -q "$library" <<<"$(dpkg-deb --field "$package" Depends)"
done
dpkg-deb --extract "$package" package
use package/usr

PYTHONPATH=$work/package/usr/lib/python3/dist-packages test_python "$work/package/usr" /usr/bin/python3
test_python "$work/conda" "$work/conda/bin/python"
for prefix in "$work"/from-{folder,git}; do
    PYTHONPATH=$(echo "$prefix"/lib/python3*/site-packages) test_python "$prefix" "$work/conda/bin/python"
done
