#!/usr/bin/env bash
# Compiles the workloads for sm_90. No entry may spill, and an adjoint whose sums are its thread's own has no atomic.
#
# usage: machine_code.sh NVCC 'FLAG;...' INCLUDE_FOLDER FILE.cu...
set -euo pipefail
IFS=';' read -ra flags <<<"$2"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

for file in "${@:4}"; do
    "$1" -ptx -arch=sm_90 "${flags[@]}" -I "$3" -o "$folder/one.ptx" "$file"
    "$1" -cubin -arch=sm_90 -Xptxas -v -o "$folder/one.cubin" "$folder/one.ptx" 2>>"$folder/report"
    cat "$folder/one.ptx" >>"$folder/all.ptx"
done
grep -q ' 0 bytes spill stores' "$folder/report"
if grep -B1 -E '[1-9][0-9]* bytes spill' "$folder/report"; then
    exit 1
fi

# Counts the atomics in a kernel's fast adjoint, which must exist.
atomics() {
    sed -n "/\.entry .*_$1_cuda_adjoint(/,/^}/p" "$folder/all.ptx" >"$folder/entry"
    grep -q 'st\.\|atom\.' "$folder/entry" || echo "no entry"
    grep -cE '\b(atom|red)\.' "$folder/entry" || true
}

for kernel in wave_misfit cloth_integrate cloth_misfit nbody_drift fem_integrate mpm_grid rollout; do
    [[ $(atomics $kernel) == 0 ]] || { echo "The adjoint of $kernel has atomics: $(atomics $kernel)" && exit 1; }
done
[[ $(atomics cloth_springs) -gt 0 ]] || { echo "The search misses the atomics of a scatter" && exit 1; }
