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
    return wf_blend32((index & WF_LANES) != 0, wf_reorder(b, index & 7), wf_reorder(a, index & 7));
}

#include <weft/cpu/x86.h>

#endif
