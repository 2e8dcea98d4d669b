#!/usr/bin/env bash
# no_atomics.sh OBJDUMP CONTROL LIBRARY: fails if the library, which holds the workloads' kernels and their adjoints,
# has an atomic instruction or calls for one. The control has one.
set -euo pipefail
objdump=$1 control=$2 library=$3

atomics_in() {
    local x86='[[:space:]]lock([[:space:]]|$)|xchg.*\('
    local arm='[[:space:]](lda?xr|cas|ldadd|swp)[a-z]*[[:space:]]|__aarch64_(cas|ld|swp)'
    "$objdump" --disassemble --reloc --no-show-raw-insn "$1" | grep -E "$x86|$arm|__atomic_|__sync_|GOMP_(atomic|critical)"
}

fail() {
    echo "$1" >&2
    exit 1
}

atomics_in "$control" >/dev/null || fail "The search missed the atomic in $control"
"$objdump" --syms "$library" | grep adjoint >/dev/null || fail "$library holds no adjoint"
if atomics_in "$library"; then
    fail "$library holds the atomics above"
fi
