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

# Counts the atomics in a kernel's fast adjoint, which must exist. A second argument picks some by their type.
atomics() {
    sed -n "/\.entry .*_$1_cuda_adjoint(/,/^}/p" "$folder/all.ptx" >"$folder/entry"
    grep -q 'st\.\|atom\.' "$folder/entry" || echo "no entry"
    grep -cE "\b(atom|red)\..*${2:-}" "$folder/entry" || true
}

for kernel in wave_misfit cloth_integrate cloth_misfit nbody_drift fem_integrate mpm_grid; do
    [[ $(atomics $kernel) == 0 ]] || { echo "The adjoint of $kernel has atomics: $(atomics $kernel)" && exit 1; }
done
# An adjoint with a stack has integer ones, to report that it ran out.
[[ $(atomics rollout '\.f32') == 0 ]] || { echo "The adjoint of rollout adds atomically" && exit 1; }
[[ $(atomics cloth_springs '\.f32') -gt 0 ]] || { echo "The search misses the atomics of a scatter" && exit 1; }
