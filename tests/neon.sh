#!/bin/sh
# Cross-compiles the models for AArch64, and checks the NEON kernels against the portable ones under
# QEMU. The Arm libraries are unpacked into build-neon, so the system's architectures stay as they are.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/cmake/setup.sh"
install_packages cmake gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

work=$root/build-neon
mkdir -p "$work/lists/partial" "$work/packages"
cd "$work"
if [ ! -d arm ]; then
    set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$work" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root
    apt-get "$@" update
    (cd packages && apt-get "$@" download libopenblas0-pthread libopenblas-pthread-dev libgfortran5 \
        libjansson4 libjansson-dev libcmocka0 libcmocka-dev zlib1g zlib1g-dev)
    for package in packages/*.deb; do dpkg-deb -x "$package" arm; done
fi

libraries=$work/arm/usr/lib/aarch64-linux-gnu
compile() {
    aarch64-linux-gnu-gcc -std=gnu11 -O3 -D_GNU_SOURCE -fno-math-errno -fno-trapping-math -Wall \
        -Wno-psabi -fopenmp-simd -Werror -I "$root" -I . -I arm/usr/include \
        -I arm/usr/include/aarch64-linux-gnu/openblas-pthread "$@"
}

rm -f ./*.o
cmake -DPROCESSOR=aarch64 -DOUTPUT="$work/models/instruction_sets.h" -P "$root/models/kernels/sets.cmake"
for kernel in "$root"/models/kernels/*.c; do
    name=$(basename "$kernel" .c)
    compile -DKG_ISA=c -DKG_ISA_HEADER='"models/kernels/c.h"' -c "$kernel" -o "$name-c.o"
    compile -DKG_ISA=neon -DKG_ISA_HEADER='"models/kernels/neon.h"' -march=armv8.2-a+dotprod \
        -c "$kernel" -o "$name-neon.o"
done
for model in cfgrbm hgae; do
    cmake -DINPUT="$root/models/weights/$model.safetensors" -DOUTPUT="$model-weights.c" \
        -DSYMBOL="kg_builtin_$model" -P "$root/cmake/embed.cmake"
done
compile -r -o rest.o ./*-weights.c "$root"/common/*.c "$root"/models/core/*.c "$root"/models/velocity/*.c \
    "$root"/models/prediction/*.c "$root"/models/papers/*.c \
    "$root"/pipeline/training/scenes/scene*.c "$root/tests/support/support.c"

for test in test_velocity_kernels test_prediction_kernels; do
    compile "$root/tests/models/$test.c" ./*.o -o "$test" -L "$libraries" -L "$libraries/openblas-pthread" \
        -Wl,-rpath,"$libraries:$libraries/openblas-pthread" -lopenblas -ljansson -lcmocka -lm \
        "$work/arm/lib/aarch64-linux-gnu/libz.so.1" -Wl,-rpath,"$work/arm/lib/aarch64-linux-gnu"
    OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE=ARMV8 \
        qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" "./$test"
done
