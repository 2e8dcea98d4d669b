// The CPU's inner loops over packed scalars. loops/table.c defines them once for each instruction set.
#ifndef WEFT_CPU_LOOPS_H
#define WEFT_CPU_LOOPS_H

#include "core/context.h"

// The most scalars that arithmetic takes at a time. A few such chunks fit in the first cache.
#define CHUNK 1024

// Packed scalars as [slabs][rows][columns]. Folds and scans run down the rows, into totals of [slabs][columns].
struct tile {
    int64_t slabs, rows, columns;
};

typedef void fold_loop(void *totals, const void *first, const void *second, struct tile tile);

// Arithmetic on one type of scalar. No target overlaps a source.
struct domain {
    wf_scalar item, total; // totals have 64 bits
    void (*map)(enum term term, bool adds, void *target, const void *first, const void *second, int64_t count);
    // Sets totals that have met no item yet.
    void (*start)(enum fold fold, void *totals, int64_t count);
    fold_loop *sum, *sum_products, *min, *max;
    void (*scan)(bool is_exclusive, void *target, void *totals, const void *items, struct tile tile);
};

typedef void convert_loop(void *target, const void *source, int64_t count);

// Elements in memory, a fixed number of bytes apart.
struct spaced {
    char *bytes;
    int64_t stride;
};

// Calls an inline function with its first argument constant if it is a common size, so that an element's memcpy is a
// load and a store.
#define BY_ELEMENT_SIZE(size, function, ...)    \
    ((size) == 4    ? function(4, __VA_ARGS__)  \
     : (size) == 8  ? function(8, __VA_ARGS__)  \
     : (size) == 12 ? function(12, __VA_ARGS__) \
     : (size) == 16 ? function(16, __VA_ARGS__) \
     : (size) == 24 ? function(24, __VA_ARGS__) \
     : (size) == 2  ? function(2, __VA_ARGS__)  \
     : (size) == 1  ? function(1, __VA_ARGS__)  \
                    : function(size, __VA_ARGS__))

struct loops {
    const struct domain *domains[WF_SCALAR_COUNT];           // for I32 and the 64-bit integers, F32 and F64
    convert_loop *convert[WF_SCALAR_COUNT][WF_SCALAR_COUNT]; // [to][from], where one of the two has a domain
    void (*fill)(int64_t size, char *target, const char *element, int64_t count);
    // Copies the first elements of a run with vectors, and returns how many. That is 0 for strides that do not suit.
    int64_t (*copy_spaced)(int64_t size, struct spaced target, struct spaced source, int64_t count);
    // Row r, column c of the target comes from row c, column r of the source. The rows of both are packed.
    void (*transpose)(int64_t size, struct spaced target, struct spaced source, int64_t rows, int64_t columns);
};

extern const struct loops weft_loops_baseline, weft_loops_avx2, weft_loops_avx512;

static inline const struct loops *context_loops(const wf_context *context)
{
#ifdef __x86_64__
    if (context->isa != WF_ISA_BASELINE)
        return context->isa == WF_ISA_AVX2 ? &weft_loops_avx2 : &weft_loops_avx512;
#endif
    (void)context;
    return &weft_loops_baseline;
}

#endif
