// AVX-512 (F, DQ, BW and VL): sixteen lanes, with masks in registers of their own.
#ifndef WEFT_CPU_AVX512_H
#define WEFT_CPU_AVX512_H

#include <immintrin.h>

#define WF_ISA avx512
#define WF_LANES 16
#define WF_IOTA ((wf_i32v){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define WF_X86(name) _mm512_##name
#define WF_ROUND(suffix) _mm512_roundscale_##suffix
#define WF_SLEEF_SET avx512f
#define WF_SLEEF_DOUBLES 8

#include <weft/cpu/vectors.h>

typedef __mmask16 wf_boolv;
typedef __mmask8 wf_boolh;

#define WF_COMPARE(T, B, a, b, symbol, real, integer) WF_COMPARE_##T(a, b, real, integer)
#define WF_COMPARE_f32v(a, b, real, integer) _mm512_cmp_ps_mask(a, b, real)
#define WF_COMPARE_f64h(a, b, real, integer) _mm512_cmp_pd_mask(a, b, real)
#define WF_COMPARE_i32v(a, b, real, integer) _mm512_cmp_epi32_mask((__m512i)(a), (__m512i)(b), integer)
#define WF_COMPARE_u32v(a, b, real, integer) _mm512_cmp_epu32_mask((__m512i)(a), (__m512i)(b), integer)
#define WF_COMPARE_i64h(a, b, real, integer) _mm512_cmp_epi64_mask((__m512i)(a), (__m512i)(b), integer)
#define WF_COMPARE_u64h(a, b, real, integer) _mm512_cmp_epu64_mask((__m512i)(a), (__m512i)(b), integer)

// Every widening of a mask must come through here. GCC 12 merges a widening with the comparison before it, and may then
// spill 16 bits and load 32, so the two are kept apart.
WF_INLINE unsigned wf_bits(wf_boolv mask)
{
#ifndef __clang__
    if (!__builtin_constant_p(mask))
        __asm__("" : "+k"(mask));
#endif
    return mask;
}

// clang-format off
WF_INLINE bool wf_any(wf_boolv mask) { return __builtin_constant_p(mask) ? mask != 0 : !_kortestz_mask16_u8(mask, mask); }
WF_INLINE bool wf_all(wf_boolv mask) { return __builtin_constant_p(mask) ? mask == 0xffff : _kortestc_mask16_u8(mask, mask); }
WF_INLINE wf_f32v wf_floats_of_halves(wf_halves a) { return _mm512_cvtph_ps((__m256i)a); }
WF_INLINE wf_halves wf_halves_of_floats(wf_f32v a) { return (wf_halves)_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT); }
WF_INLINE wf_boolv wf_mask_of_bits(unsigned bits) { return (wf_boolv)bits; }
WF_INLINE wf_boolh wf_low_mask(wf_boolv mask) { return (wf_boolh)mask; }
WF_INLINE wf_boolh wf_high_mask(wf_boolv mask) { return (wf_boolh)_kshiftri_mask16(mask, 8); }
WF_INLINE wf_boolv wf_join_masks(wf_boolh low, wf_boolh high) { return _mm512_kunpackb(high, low); }
WF_INLINE wf_i32v wf_words_of_mask(wf_boolv mask) { return (wf_i32v)_mm512_movm_epi32(mask); }
WF_INLINE wf_boolv wf_mask_of_words(wf_i32v words) { return _mm512_movepi32_mask((__m512i)words); }
WF_INLINE wf_i32v wf_blend32(wf_boolv mask, wf_i32v yes, wf_i32v no) { return (wf_i32v)_mm512_mask_blend_ps(mask, (__m512)no, (__m512)yes); }
WF_INLINE wf_i64h wf_blend64(wf_boolh mask, wf_i64h yes, wf_i64h no) { return (wf_i64h)_mm512_mask_blend_pd(mask, (__m512d)no, (__m512d)yes); }
WF_INLINE wf_i32v wf_permute(wf_i32v a, wf_i32v b, wf_i32v index) { return (wf_i32v)_mm512_permutex2var_ps((__m512)a, (__m512i)index, (__m512)b); }
WF_INLINE wf_i32v wf_reorder(wf_i32v a, wf_i32v index) { return (wf_i32v)_mm512_permutexvar_ps((__m512i)index, (__m512)a); }
WF_INLINE wf_i32v wf_load_words(const char *address, wf_boolv mask) { return (wf_i32v)_mm512_maskz_loadu_ps(mask, address); }
WF_INLINE void wf_store_words(char *address, wf_boolv mask, wf_i32v words) { _mm512_mask_storeu_ps(address, mask, (__m512)words); }
// clang-format on

WF_INLINE wf_f32v wf_join_quads(const wf_quad *quads)
{
    __m512 low = _mm512_castps256_ps512(_mm256_set_m128(quads[1], quads[0]));
    return _mm512_insertf32x4(_mm512_insertf32x4(low, quads[2], 2), quads[3], 3);
}

WF_INLINE wf_quad wf_quad_of(wf_f32v a, int index)
{
    return index == 0   ? (wf_quad)_mm512_castps512_ps128(a)
           : index == 1 ? (wf_quad)_mm512_extractf32x4_ps(a, 1)
           : index == 2 ? (wf_quad)_mm512_extractf32x4_ps(a, 2)
                        : (wf_quad)_mm512_extractf32x4_ps(a, 3);
}

WF_INLINE wf_quad wf_sum_quads(wf_f32v a)
{
    __m256 half = _mm512_castps512_ps256(a) + _mm512_extractf32x8_ps(a, 1);
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}

// An estimate and a Newton step. At zero and infinity the step gives NaN, and the estimate is exact.
WF_INLINE wf_f32v wf_rsqrt_f32v(wf_f32v a)
{
    wf_f32v estimate = _mm512_rsqrt14_ps(a);
    wf_f32v error = _mm512_fnmadd_ps(a * estimate, estimate, _mm512_set1_ps(1));
    return _mm512_mask3_fmadd_ps(0.5f * estimate, error, estimate, _mm512_cmp_ps_mask(error, error, _CMP_ORD_Q));
}

#include <weft/cpu/x86.h>

#endif
