#!/usr/bin/env bash
# Runs Weft's GPU tests and benchmarks. It needs only the NVIDIA driver.
#
# usage: ./run test [TOOL...]   each test, under TOOL if one is given: ./run test compute-sanitizer --error-exitcode 1
#        ./run bandwidth        fills, copies and an elementwise adjoint, beside the driver's copy
#        ./run time             the small workloads
#        ./run bench [ARG...]   all workloads beside the rivals, with the machine's own Python, NumPy, JAX and PyTorch
set -uo pipefail
cd "$(dirname "$(realpath "$0")")" || exit
export LD_LIBRARY_PATH=$PWD/lib:${LD_LIBRARY_PATH:-} WEFT_DEVICE=${WEFT_DEVICE:-cuda} OMP_WAIT_POLICY=passive

case ${1:-} in
test)
    failures=0
    folder=$(mktemp -d)
    tar -xJf tests.tar.xz -C "$folder" || exit
    for test in "$folder"/*; do
        if output=$("${@:2}" "$test" 2>&1); then
            echo "passed ${test##*/}"
        else
            printf 'FAILED %s\n%s\n' "${test##*/}" "$output"
            failures=$((failures + 1))
        fi
    done
    rm -r "$folder"
    ((failures == 0))
    ;;
bandwidth) ./time_bandwidth ;;
time)
    for folder in cases/*; do
        echo "${folder#*/} $(./time_weft "${folder#*/}" "$folder" --replay)"
    done
    ;;
bench) python3 bench/compare.py --weft ./time_weft --device cuda --no-install --rivals jax,torch "${@:2}" ;;
*) sed -n '2,7s/^# \?//p' run ;;
esac
