// The portable instruction set: 16-byte vectors in the compiler's own vector extension, and the C maths library.
#ifndef WEFT_CPU_BASELINE_H
#define WEFT_CPU_BASELINE_H

#define WF_ISA baseline
#define WF_LANES 4
#define WF_IOTA ((wf_i32v){0, 1, 2, 3})
#define WF_LOW_TWICE 0, 0, 1, 1
#define WF_HIGH_TWICE 2, 2, 3, 3
#define WF_EVEN 0, 2, 4, 6

#include <weft/cpu/vector_masks.h>

WF_INLINE unsigned wf_bits(wf_boolv mask)
{
    mask &= 1 << WF_IOTA;
    mask |= __builtin_shufflevector(mask, mask, 2, 3, 0, 1);
    return (unsigned)(mask[0] | mask[1]);
}

// clang-format off
WF_INLINE wf_i32v wf_blend32(wf_boolv mask, wf_i32v yes, wf_i32v no) { return (mask & yes) | (~mask & no); }
WF_INLINE wf_i64h wf_blend64(wf_boolh mask, wf_i64h yes, wf_i64h no) { return (mask & yes) | (~mask & no); }

#define WF_BY_LANE(T, count, value) __extension__({ wf_##T r; WF_UNROLLED(k, count) r[k] = value; r; })
#define WF_NATIVE_REAL(T, S, count)                                              \
    WF_DEFINE3(fma, T, WF_BY_LANE(T, count, wf_fma_##S(a[k], b[k], c[k])))       \
    WF_DEFINE1(sqrt, T, WF_BY_LANE(T, count, wf_sqrt_##S(a[k])))                 \
    WF_DEFINE1(floor, T, WF_BY_LANE(T, count, wf_floor_##S(a[k])))               \
    WF_DEFINE1(ceil, T, WF_BY_LANE(T, count, wf_ceil_##S(a[k])))                 \
    WF_DEFINE1(trunc, T, WF_BY_LANE(T, count, wf_trunc_##S(a[k])))               \
    WF_DEFINE1(rint, T, WF_BY_LANE(T, count, wf_rint_##S(a[k])))
WF_NATIVE_REAL(f32v, f32, WF_LANES)
WF_NATIVE_REAL(f64h, f64, WF_HALF)
WF_DEFINE1(rsqrt, f32v, 1 / wf_sqrt_f32v(a))
// clang-format on

typedef union wf_half_lanes {
    wf_halves bits;
    wf_f16 numbers[WF_LANES];
} wf_half_lanes;

WF_INLINE wf_f32v wf_floats_of_halves(wf_halves a)
{
    return WF_BY_LANE(f32v, WF_LANES, (wf_f32)((wf_half_lanes){a}).numbers[k]);
}

WF_INLINE wf_halves wf_halves_of_floats(wf_f32v a)
{
    return ((wf_half_lanes){.numbers = {(wf_f16)a[0], (wf_f16)a[1], (wf_f16)a[2], (wf_f16)a[3]}}).bits;
}

// Lane k is lane `index[k]` of a and b laid end to end.
WF_INLINE wf_i32v wf_permute(wf_i32v a, wf_i32v b, wf_i32v index)
{
#ifdef __clang__
    return WF_BY_LANE(i32v, WF_LANES, (index[k] & WF_LANES ? b : a)[index[k] & (WF_LANES - 1)]);
#else
    return __builtin_shuffle(a, b, index);
#endif
}

WF_INLINE wf_i32v wf_reorder(wf_i32v a, wf_i32v index)
{
    return wf_permute(a, a, index);
}

WF_OUTLINE wf_i32v wf_load_words(const char *address, wf_boolv mask)
{
    wf_i32v words = {0};

    WF_EACH_LANE (lane, wf_bits(mask))
        memcpy((char *)&words + 4 * (size_t)lane, address + 4 * (size_t)lane, 4);
    return words;
}

WF_OUTLINE void wf_store_words(char *address, wf_boolv mask, wf_i32v words)
{

    WF_EACH_LANE (lane, wf_bits(mask))
        memcpy(address + 4 * (size_t)lane, (char *)&words + 4 * (size_t)lane, 4);
}

// Sets words[c] to the c-th word at each lane's offset, for c below `count`, which is 1, 2 or 4.
WF_INLINE void wf_gather_words(wf_i32v *words, const char *base, wf_offsets offsets, int count)
{
    WF_UNROLLED (c, count)
        words[c] = WF_BY_LANE(i32v, WF_LANES, ((const wf_i32 *)(base + wf_offset(offsets, k)))[c]);
}

WF_INLINE wf_quad wf_quad_of(wf_f32v a, int index)
{
    (void)index;
    return a;
}

// The sums over the lanes of four vectors.
WF_INLINE wf_quad wf_sum_four(wf_f32v a, wf_f32v b, wf_f32v c, wf_f32v d)
{
    a = __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
    c = __builtin_shufflevector(c, d, 0, 2, 4, 6) + __builtin_shufflevector(c, d, 1, 3, 5, 7);
    return __builtin_shufflevector(a, c, 0, 2, 4, 6) + __builtin_shufflevector(a, c, 1, 3, 5, 7);
}

#endif
