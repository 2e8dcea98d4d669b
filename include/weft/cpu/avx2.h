// AVX2 with FMA: eight lanes.
#ifndef WEFT_CPU_AVX2_H
#define WEFT_CPU_AVX2_H

#include <immintrin.h>

#define WF_ISA avx2
#define WF_LANES 8
#define WF_IOTA ((wf_i32v){0, 1, 2, 3, 4, 5, 6, 7})
#define WF_LOW_TWICE 0, 0, 1, 1, 2, 2, 3, 3
#define WF_HIGH_TWICE 4, 4, 5, 5, 6, 6, 7, 7
#define WF_EVEN 0, 2, 4, 6, 8, 10, 12, 14
#define WF_X86(name) _mm256_##name
#define WF_ROUND(suffix) _mm256_round_##suffix
#define WF_SLEEF_SET avx2
#define WF_SLEEF_DOUBLES 4

#include <weft/cpu/vector_masks.h>

// clang-format off
WF_INLINE unsigned wf_bits(wf_boolv mask) { return (unsigned)_mm256_movemask_ps((__m256)mask); }
WF_INLINE wf_i32v wf_blend32(wf_boolv mask, wf_i32v yes, wf_i32v no) { return (wf_i32v)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)mask); }
WF_INLINE wf_i64h wf_blend64(wf_boolh mask, wf_i64h yes, wf_i64h no) { return (wf_i64h)_mm256_blendv_pd((__m256d)no, (__m256d)yes, (__m256d)mask); }
WF_INLINE wf_i32v wf_reorder(wf_i32v a, wf_i32v index) { return (wf_i32v)_mm256_permutevar8x32_ps((__m256)a, (__m256i)index); }
WF_INLINE wf_i32v wf_load_words(const char *address, wf_boolv mask) { return (wf_i32v)_mm256_maskload_ps((const float *)address, (__m256i)mask); }
WF_INLINE void wf_store_words(char *address, wf_boolv mask, wf_i32v words) { _mm256_maskstore_ps((float *)address, (__m256i)mask, (__m256)words); }
WF_INLINE wf_f32v wf_floats_of_halves(wf_halves a) { return _mm256_cvtph_ps((__m128i)a); }
WF_INLINE wf_halves wf_halves_of_floats(wf_f32v a) { return (wf_halves)_mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT); }
WF_INLINE wf_f32v wf_join_quads(const wf_quad *quads) { return _mm256_set_m128(quads[1], quads[0]); }
WF_INLINE wf_quad wf_quad_of(wf_f32v a, int index) { return index ? (wf_quad)_mm256_extractf128_ps(a, 1) : (wf_quad)_mm256_castps256_ps128(a); }
WF_INLINE wf_quad wf_sum_quads(wf_f32v a) { return _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1); }
// The estimate here is too coarse for one Newton step, and takes subnormal numbers for zero.
WF_DEFINE1(rsqrt, f32v, 1 / _mm256_sqrt_ps(a))
// clang-format on

// Lane k is lane `index[k]` of a and b laid end to end.
WF_INLINE wf_i32v wf_permute(wf_i32v a, wf_i32v b, wf_i32v index)
{
#ifdef __clang__
    return wf_blend32((index & WF_LANES) != 0, wf_reorder(b, index & 7), wf_reorder(a, index & 7));
#else
    return (wf_i32v)__builtin_shuffle((wf_f32v)a, (wf_f32v)b, index);
#endif
}

// Permutations across the register are slow here, so runs of words are transposed within quads. Of a run of `stride`
// registers, row k has quad k and quad `stride + k`.
#define WF_TRANSPOSES_QUADS
#define WF_MIX(a, b, i, j, k, l)                                                                                      \
    (wf_i32v) __builtin_shufflevector((wf_f32v)(a), (wf_f32v)(b), i, j, (k) + 8, (l) + 8, (i) + 4, (j) + 4, (k) + 12, \
                                      (l) + 12)

// One quad of a, then one of b.
WF_INLINE wf_i32v wf_two_quads(wf_i32v a, int of_a, wf_i32v b, int of_b)
{
    __m256 first = (__m256)a, second = (__m256)b;
    return (wf_i32v)(of_a && of_b ? _mm256_permute2f128_ps(first, second, 0x31)
                     : of_a       ? _mm256_permute2f128_ps(first, second, 0x21)
                     : of_b       ? _mm256_blend_ps(first, second, 0xf0)
                                  : _mm256_insertf128_ps(first, _mm256_castps256_ps128(second), 1));
}

// Words c, c + stride and so on of a run.
WF_INLINE wf_i32v wf_deinterleave(const wf_i32v *run, int stride, int c)
{
    wf_i32v rows[4];
    WF_UNROLLED (k, stride)
        rows[k] = wf_two_quads(run[k / 2], k % 2, run[(stride + k) / 2], (stride + k) % 2);
    if (stride == 3) {
        wf_i32v xy = WF_MIX(rows[1], rows[2], 2, 3, 1, 2), yz = WF_MIX(rows[0], rows[1], 1, 2, 0, 1);
        return c == 0   ? WF_MIX(rows[0], xy, 0, 3, 0, 2)
               : c == 1 ? WF_MIX(yz, xy, 0, 2, 1, 3)
                        : WF_MIX(yz, rows[2], 1, 3, 0, 3);
    }
    if (stride == 4)
        WF_UNROLLED (k, 2) {
            wf_i32v a = rows[k + k], b = rows[k + k + 1];
            rows[k] = c < 2 ? WF_MIX(a, b, 0, 1, 0, 1) : WF_MIX(a, b, 2, 3, 2, 3);
        }
    return c % 2 ? WF_MIX(rows[0], rows[1], 1, 3, 1, 3) : WF_MIX(rows[0], rows[1], 0, 2, 0, 2);
}

WF_INLINE wf_i32v wf_zip(wf_i32v a, wf_i32v b, int half)
{
    return (wf_i32v)(half ? _mm256_unpackhi_ps((__m256)a, (__m256)b) : _mm256_unpacklo_ps((__m256)a, (__m256)b));
}

WF_INLINE wf_i32v wf_interleaved_row(const wf_i32v *values, int count, int stride, int k)
{
    wf_i32v x = values[0], y = values[count > 1], z = values[count > 2 ? 2 : 0], w = values[count - 1];
    if (stride == 2)
        return wf_zip(x, y, k);
    if (stride == 4) {
        wf_i32v xy = wf_zip(x, y, k / 2), zw = wf_zip(z, w, k / 2);
        return k % 2 ? WF_MIX(xy, zw, 2, 3, 2, 3) : WF_MIX(xy, zw, 0, 1, 0, 1);
    }
    wf_i32v xy = WF_MIX(x, y, 0, 2, 0, 2), yz = WF_MIX(y, z, 1, 3, 1, 3), zx = WF_MIX(z, x, 0, 2, 1, 3);
    return k == 0 ? WF_MIX(xy, zx, 0, 2, 0, 2) : k == 1 ? WF_MIX(yz, xy, 0, 2, 1, 3) : WF_MIX(zx, yz, 1, 3, 1, 3);
}

// One register of the run that holds `count` vectors of words.
WF_INLINE wf_i32v wf_interleave(const wf_i32v *values, int count, int stride, int index)
{
    int quad = 2 * index;
    return wf_two_quads(wf_interleaved_row(values, count, stride, quad % stride), quad / stride,
                        wf_interleaved_row(values, count, stride, (quad + 1) % stride), (quad + 1) / stride);
}

#include <weft/cpu/x86.h>

#endif
