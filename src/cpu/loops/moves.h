// Copies that rearrange elements in vector registers.
#ifndef WEFT_CPU_LOOPS_MOVES_H
#define WEFT_CPU_LOOPS_MOVES_H

#include "core/range.h"
#include "cpu/loops/width.h"

typedef uint64_t any_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

// Once this much is filled, it is repeated from the first cache.
#define FILLED_BLOCK 8192

// Doubles the filled part until it is a block, and then repeats that.
static void fill_by_doubling(int64_t size, char *target, const char *element, int64_t bytes)
{
    memcpy(target, element, (size_t)smaller(size, bytes));
    for (int64_t filled = size, block = size; filled < bytes; filled += block) {
        if (filled <= FILLED_BLOCK)
            block = filled;
        memcpy(target + filled, target, (size_t)smaller(block, bytes - filled));
    }
}

static void fill(int64_t size, char *target, const char *element, int64_t count)
{
    int64_t bytes = size * count;
    if (size == 1) {
        memset(target, *element, (size_t)count);
    } else if ((size == 4 || size == 8) && bytes >= VECTOR_BYTES) {
        uint32_t halves[2];
        uint64_t word;
        memcpy(&halves[0], element, 4);
        memcpy(&halves[1], element + size - 4, 4);
        memcpy(&word, halves, sizeof word);
        any_vector pattern = (any_vector){0} + word;
        *(any_vector *)(target + bytes - VECTOR_BYTES) = pattern;
#pragma GCC unroll 4
        for (int64_t at = 0; at < bytes - VECTOR_BYTES; at += VECTOR_BYTES)
            *(any_vector *)(target + at) = pattern;
    } else {
        fill_by_doubling(size, target, element, bytes);
    }
}

#ifdef WF_FOR_AVX512
// Runs shorter than this do not repay the making of the permutation.
#define SHORTEST_PERMUTED 48

// As many elements as two vectors span in the source, and one in the target, take one permutation. Masks keep both away
// from the bytes between the elements.
static int64_t copy_spaced(int64_t size, struct spaced target, struct spaced source, int64_t count)
{
    int64_t widest = larger(magnitude(target.stride), magnitude(source.stride));
    if ((size | target.stride | source.stride) % 4 != 0 || count < SHORTEST_PERMUTED ||
        magnitude(target.stride) < size || 2 * widest + size > VECTOR_BYTES)
        return 0;
    int64_t group = 1 + smaller((int)(VECTOR_BYTES - size) / (int)magnitude(target.stride),
                                (int)(2 * VECTOR_BYTES - size) / (int)larger(magnitude(source.stride), 1));
    int64_t target_start = smaller(0, (group - 1) * target.stride),
            source_start = smaller(0, (group - 1) * source.stride);
    unsigned stored = 0, loaded = 0;
    __m512i origins = _mm512_setzero_si512();
    for (int64_t i = 0; i < group; i++) {
        int to = (int)(i * target.stride - target_start) / 4, from = (int)(i * source.stride - source_start) / 4;
        unsigned words = (1U << size / 4) - 1;
        origins = _mm512_mask_set1_epi32(origins, (__mmask16)(words << to), from - to);
        stored |= words << to;
        loaded |= words << from;
    }
    origins = _mm512_add_epi32(origins, _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    int64_t done = 0, ahead = source.stride < 0 ? -LOOKAHEAD : LOOKAHEAD;
#pragma GCC unroll 4
    for (; done + group <= count; done += group) {
        const char *from = source.bytes + source_start + done * source.stride;
        __builtin_prefetch(from + ahead);
        __builtin_prefetch(from + ahead + VECTOR_BYTES);
        __m512i low = _mm512_maskz_loadu_epi32((__mmask16)loaded, from);
        __m512i high = _mm512_maskz_loadu_epi32((__mmask16)(loaded >> 16U), from + VECTOR_BYTES);
        _mm512_mask_storeu_epi32(target.bytes + target_start + done * target.stride, (__mmask16)stored,
                                 _mm512_permutex2var_epi32(low, origins, high));
    }
    return done;
}
#else
// With a constant step, the compiler turns this into whole loads and shuffles.
ALWAYS_INLINE int64_t pack_words(char *restrict target, const char *restrict source, int64_t step, int64_t count)
{
    typedef uint32_t word __attribute__((aligned(1)));
    for (int64_t i = 0; i < count; i++)
        ((word *)target)[i] = ((const word *)source)[i * step];
    return count;
}

// Takes one component of vectors, or every second to fourth word.
static int64_t copy_spaced(int64_t size, struct spaced target, struct spaced source, int64_t count)
{
    if (size != 4 || target.stride != size)
        return 0;
    return source.stride == 8    ? pack_words(target.bytes, source.bytes, 2, count)
           : source.stride == 12 ? pack_words(target.bytes, source.bytes, 3, count)
           : source.stride == 16 ? pack_words(target.bytes, source.bytes, 4, count)
                                 : 0;
}
#endif

// A square of as many rows as a vector has lanes. Each round of zipping moves one bit of the column into the row.
#define DEFINE_SQUARE(size, type)                                                                               \
    ALWAYS_INLINE void transpose_square_##size(struct spaced target, struct spaced source)                      \
    {                                                                                                           \
        typedef type vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));                             \
        enum { LANES = VECTOR_BYTES / (size) };                                                                 \
        vector rows[LANES], zipped[LANES];                                                                      \
        UNROLLED for (int r = 0; r < LANES; r++) rows[r] = *(const vector *)(source.bytes + r * source.stride); \
        UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++)                                     \
        {                                                                                                       \
            UNROLLED for (int r = 0; r < LANES; r += 2)                                                         \
            {                                                                                                   \
                zipped[r] = SHUFFLE(rows[r / 2], rows[(r + LANES) / 2], ZIP_LOW_##size);                        \
                zipped[r + 1] = SHUFFLE(rows[r / 2], rows[(r + LANES) / 2], ZIP_HIGH_##size);                   \
            }                                                                                                   \
            UNROLLED for (int r = 0; r < LANES; r++) rows[r] = zipped[r];                                       \
        }                                                                                                       \
        UNROLLED for (int r = 0; r < LANES; r++) * (vector *)(target.bytes + r * target.stride) = rows[r];      \
    }
#define UNROLLED _Pragma("GCC unroll 16")
DEFINE_SQUARE(4, uint32_t)
DEFINE_SQUARE(8, uint64_t)

static struct spaced corner(struct spaced rows, int64_t row, int64_t offset)
{
    return (struct spaced){rows.bytes + row * rows.stride + offset, rows.stride};
}

ALWAYS_INLINE void transpose_each(int64_t size, struct spaced target, struct spaced source, int64_t rows,
                                  int64_t columns)
{
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = 0; c < columns; c++)
            memcpy(corner(target, r, c * size).bytes, corner(source, c, r * size).bytes, (size_t)size);
}

// The last square of each axis overlaps the one before it.
ALWAYS_INLINE void transpose_squares(int64_t size, struct spaced target, struct spaced source, int64_t rows,
                                     int64_t columns)
{
    int64_t side = VECTOR_BYTES / size;
    if (rows < side || columns < side) {
        transpose_each(size, target, source, rows, columns);
        return;
    }
    for (int64_t next_row = 0; next_row < rows; next_row += side) {
        for (int64_t next_column = 0; next_column < columns; next_column += side) {
            int64_t r = smaller(next_row, rows - side), c = smaller(next_column, columns - side);
            if (size == 4)
                transpose_square_4(corner(target, r, c * size), corner(source, c, r * size));
            else
                transpose_square_8(corner(target, r, c * size), corner(source, c, r * size));
        }
    }
}

static void transpose(int64_t size, struct spaced target, struct spaced source, int64_t rows, int64_t columns)
{
    if (size == 4)
        transpose_squares(4, target, source, rows, columns);
    else if (size == 8)
        transpose_squares(8, target, source, rows, columns);
    else
        BY_ELEMENT_SIZE(size, transpose_each, target, source, rows, columns);
}

#endif
