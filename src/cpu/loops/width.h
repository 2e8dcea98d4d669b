// The vectors of the instruction set that is being compiled for, and the shuffles that depend on their width.
#ifndef WEFT_CPU_LOOPS_WIDTH_H
#define WEFT_CPU_LOOPS_WIDTH_H

#include "array/convert.h"
#include "cpu/loops.h"

#include <math.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define SHUFFLE __builtin_shufflevector

// ZIP_LOW and ZIP_HIGH interleave halves of two vectors of 4-byte or 8-byte lanes. PREFIX_SUMS and LAST_LANE, which
// fills a vector with its last lane, are for 8-byte lanes.
#if defined(WF_FOR_AVX512)
#define VECTOR_BYTES 64
#define ZIP_LOW_4 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH_4 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#define ZIP_LOW_8 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH_8 4, 12, 5, 13, 6, 14, 7, 15
#define LAST_LANE(v) SHUFFLE(v, v, 7, 7, 7, 7, 7, 7, 7, 7)
#define PREFIX_SUMS(v, zero)                                                                                    \
    ((v) += SHUFFLE(zero, v, 7, 8, 9, 10, 11, 12, 13, 14), (v) += SHUFFLE(zero, v, 6, 7, 8, 9, 10, 11, 12, 13), \
     (v) += SHUFFLE(zero, v, 4, 5, 6, 7, 8, 9, 10, 11))
#elif defined(WF_FOR_AVX2)
#define VECTOR_BYTES 32
#define ZIP_LOW_4 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH_4 4, 12, 5, 13, 6, 14, 7, 15
#define ZIP_LOW_8 0, 4, 1, 5
#define ZIP_HIGH_8 2, 6, 3, 7
#define LAST_LANE(v) SHUFFLE(v, v, 3, 3, 3, 3)
#define PREFIX_SUMS(v, zero) ((v) += SHUFFLE(zero, v, 3, 4, 5, 6), (v) += SHUFFLE(zero, v, 2, 3, 4, 5))
#else
#define VECTOR_BYTES 16
#define ZIP_LOW_4 0, 4, 1, 5
#define ZIP_HIGH_4 2, 6, 3, 7
#define ZIP_LOW_8 0, 2
#define ZIP_HIGH_8 1, 3
#define LAST_LANE(v) SHUFFLE(v, v, 1, 1)
#define PREFIX_SUMS(v, zero) ((v) += SHUFFLE(zero, v, 1, 2))
#endif

// How far ahead a loop asks for its input, in bytes. The hardware alone does not keep up with chunks and masked loads.
#define LOOKAHEAD 4096

#define WIDE_LANES (VECTOR_BYTES / 8)

#endif
