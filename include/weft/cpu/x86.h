// What AVX2 and AVX-512 do alike. WF_X86(name) is the intrinsic for the full width.
#ifndef WEFT_CPU_X86_H
#define WEFT_CPU_X86_H

#include <sleef.h>

// The `finz` functions give a lane the same bits whatever its neighbours hold.
#define WF_SLEEF_NAME(name, type, lanes, accuracy, set) Sleef_finz_##name##type##lanes##_##accuracy##set
#define WF_SLEEF_EXPANDED(...) WF_SLEEF_NAME(__VA_ARGS__)
#define WF_SLEEF_f32v(name, accuracy) WF_SLEEF_EXPANDED(name, f, WF_LANES, accuracy, WF_SLEEF_SET)
#define WF_SLEEF_f64h(name, accuracy) WF_SLEEF_EXPANDED(name, d, WF_SLEEF_DOUBLES, accuracy, WF_SLEEF_SET)

// clang-format off
#define WF_NATIVE_REAL(T, suffix)                                                        \
    WF_DEFINE3(fma, T, WF_X86(fmadd_##suffix)(a, b, c))                                  \
    WF_DEFINE1(sqrt, T, WF_X86(sqrt_##suffix)(a))                                        \
    WF_DEFINE1(floor, T, WF_ROUND(suffix)(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)) \
    WF_DEFINE1(ceil, T, WF_ROUND(suffix)(a, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC))  \
    WF_DEFINE1(trunc, T, WF_ROUND(suffix)(a, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC))    \
    WF_DEFINE1(rint, T, WF_ROUND(suffix)(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC))
WF_NATIVE_REAL(f32v, ps)
WF_NATIVE_REAL(f64h, pd)
// clang-format on

// One quad of a gather, from the four lanes from `first` on. One word comes from each of them; two words from each of
// those in `row`'s pair; four from lane `row` alone.
WF_INLINE wf_quad wf_gather_quad(const char *base, wf_offsets offsets, int first, int count, int row)
{
#define WF_AT(type, lane) ((const type *)(base + wf_offset(offsets, first + (lane))))
    if (count == 1)
        return (wf_quad){*WF_AT(float, 0), *WF_AT(float, 1), *WF_AT(float, 2), *WF_AT(float, 3)};
    if (count == 2)
        return _mm_loadh_pi((__m128)_mm_loadl_epi64(WF_AT(__m128i, 2 * row)), WF_AT(__m64, 2 * row + 1));
    return _mm_loadu_ps(WF_AT(float, row));
#undef WF_AT
}

// Sets words[c] to the c-th word at each lane's offset, for c below `count`, which is 1, 2 or 4. Short loads and a
// transposition beat the gather instructions.
WF_INLINE void wf_gather_words(wf_i32v *words, const char *base, wf_offsets offsets, int count)
{
    wf_f32v rows[4] = {0};
    WF_UNROLLED (row, count) {
        wf_quad quads[WF_LANES / 4];
        WF_UNROLLED (q, WF_LANES / 4)
            quads[q] = wf_gather_quad(base, offsets, 4 * q, count, row);
        rows[row] = wf_join_quads(quads);
    }
    if (count == 1) {
        words[0] = (wf_i32v)rows[0];
        return;
    }
    wf_f32v first[2] = {rows[0], rows[0]}, second[2] = {rows[1], rows[1]};
    if (count > 2) {
        first[0] = WF_X86(shuffle_ps)(rows[0], rows[1], 0x44);
        first[1] = WF_X86(shuffle_ps)(rows[0], rows[1], 0xee);
        second[0] = WF_X86(shuffle_ps)(rows[2], rows[3], 0x44);
        second[1] = WF_X86(shuffle_ps)(rows[2], rows[3], 0xee);
    }
    WF_UNROLLED (c, count)
        words[c] = (wf_i32v)(c % 2 ? WF_X86(shuffle_ps)(first[c / 2], second[c / 2], 0xdd)
                                   : WF_X86(shuffle_ps)(first[c / 2], second[c / 2], 0x88));
}

WF_INLINE wf_f32v wf_sum_neighbours(wf_f32v a, wf_f32v b)
{
    return WF_X86(shuffle_ps)(a, b, 0x88) + WF_X86(shuffle_ps)(a, b, 0xdd);
}

// The sums over the lanes of four vectors.
WF_INLINE wf_quad wf_sum_four(wf_f32v a, wf_f32v b, wf_f32v c, wf_f32v d)
{
    return wf_sum_quads(wf_sum_neighbours(wf_sum_neighbours(a, b), wf_sum_neighbours(c, d)));
}

#endif
