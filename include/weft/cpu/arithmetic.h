// The operations of <weft/scalar.h> on vector lanes, as wf_<operation>_<type>v, written once for all instruction sets.
#ifndef WEFT_CPU_ARITHMETIC_H
#define WEFT_CPU_ARITHMETIC_H

// clang-format off
WF_DEFINE2(and, boolv, (wf_boolv)(a & b))
WF_DEFINE2(or, boolv, (wf_boolv)(a | b))
WF_DEFINE2(xor, boolv, (wf_boolv)(a ^ b))
WF_DEFINE1(not, boolv, (wf_boolv)~a)
WF_DEFINE2(without, boolv, (wf_boolv)(a & ~b))
WF_DEFINE3(select, boolv, (wf_boolv)((a & b) | (~a & c)))
WF_INLINE wf_boolv wf_splat_boolv(bool a) { return (wf_boolv)((wf_boolv){0} - (int)a); }

// T is a type of one register, with scalars S, masks B and lanes of `bits` bits, for which I is the signed type.
#define WF_REGISTER_NUMBER(T, S, B, I, bits)                                                \
    WF_INLINE wf_##T wf_splat_##T(wf_##S a) { return a - (wf_##T){0}; }                     \
    WF_DEFINE_TEST(eq, T, B, WF_COMPARE(T, B, a, b, ==, _CMP_EQ_OQ, _MM_CMPINT_EQ))         \
    WF_DEFINE_TEST(ne, T, B, WF_COMPARE(T, B, a, b, !=, _CMP_NEQ_UQ, _MM_CMPINT_NE))        \
    WF_DEFINE_TEST(lt, T, B, WF_COMPARE(T, B, a, b, <, _CMP_LT_OQ, _MM_CMPINT_LT))          \
    WF_DEFINE_TEST(le, T, B, WF_COMPARE(T, B, a, b, <=, _CMP_LE_OQ, _MM_CMPINT_LE))         \
    WF_DEFINE_TEST(gt, T, B, WF_COMPARE(T, B, a, b, >, _CMP_GT_OQ, _MM_CMPINT_NLE))         \
    WF_DEFINE_TEST(ge, T, B, WF_COMPARE(T, B, a, b, >=, _CMP_GE_OQ, _MM_CMPINT_NLT))        \
    WF_DEFINE_SELECT(T, B, (wf_##T)wf_blend##bits(a, (wf_##I)b, (wf_##I)c))                 \
    WF_DEFINE2(add, T, a + b)                                                               \
    WF_DEFINE2(sub, T, a - b)                                                               \
    WF_DEFINE2(mul, T, a * b)                                                               \
    WF_DEFINE1(neg, T, -a)

#define WF_REGISTER_INTEGER(T, S, B, I, bits)               \
    WF_REGISTER_NUMBER(T, S, B, I, bits)                    \
    WF_DEFINE2(shl, T, (wf_##T)((wf_##I)a << (wf_##I)(b & ((bits) - 1)))) \
    WF_DEFINE2(shr, T, a >> (b & ((bits) - 1)))             \
    WF_DEFINE2(and, T, a & b)                               \
    WF_DEFINE2(or, T, a | b)                                \
    WF_DEFINE2(xor, T, a ^ b)                               \
    WF_DEFINE1(not, T, ~a)

// `almost_half` is the number just below one half.
#define WF_REGISTER_REAL(T, S, B, I, bits, almost_half)                                                 \
    WF_REGISTER_NUMBER(T, S, B, I, bits)                                                                \
    WF_DEFINE2(div, T, a / b)                                                                           \
    WF_DEFINE1(fabs, T, (wf_##T)((wf_##I)a & INT##bits##_MAX))                                          \
    WF_DEFINE2(copysign, T, (wf_##T)((wf_##I)wf_fabs_##T(a) | ((wf_##I)b & INT##bits##_MIN)))           \
    WF_DEFINE2(fmin, T, wf_select_##T(wf_lt_##T(b, a) | wf_ne_##T(a, a), b, a))                         \
    WF_DEFINE2(fmax, T, wf_select_##T(wf_gt_##T(b, a) | wf_ne_##T(a, a), b, a))                         \
    WF_DEFINE3(muladd, T, WF_MULADD(T, a, b, c))                                                        \
    WF_DEFINE1(round, T, wf_trunc_##T(a + wf_copysign_##T(wf_splat_##T(almost_half), a)))               \
    WF_DEFINE2(careful_mul, T, wf_select_##T(wf_ne_##T(a, (wf_##T){0}) & wf_ne_##T(b, (wf_##T){0}), a * b, (wf_##T){0})) \
    WF_DEFINE3(careful_muladd, T, wf_select_##T(wf_ne_##T(a, (wf_##T){0}) & wf_ne_##T(b, (wf_##T){0}), wf_muladd_##T(a, b, c), c))

WF_REGISTER_INTEGER(i32v, i32, boolv, i32v, 32)
WF_REGISTER_INTEGER(u32v, u32, boolv, i32v, 32)
WF_REGISTER_INTEGER(i64h, i64, boolh, i64h, 64)
WF_REGISTER_INTEGER(u64h, u64, boolh, i64h, 64)
#define WF_EXTREMES(T)                                         \
    WF_DEFINE2(fmin, T, wf_select_##T(wf_lt_##T(a, b), a, b)) \
    WF_DEFINE2(fmax, T, wf_select_##T(wf_gt_##T(a, b), a, b))
#define WF_X86_EXTREMES(T, suffix)                                                   \
    WF_DEFINE2(fmin, T, (wf_##T)WF_X86(min_##suffix)((wf_x86_words)a, (wf_x86_words)b)) \
    WF_DEFINE2(fmax, T, (wf_##T)WF_X86(max_##suffix)((wf_x86_words)a, (wf_x86_words)b))
WF_EXTREMES(i64h) WF_EXTREMES(u64h)
#ifdef WF_X86
typedef long long wf_x86_words __attribute__((vector_size(WF_BYTES)));
WF_X86_EXTREMES(i32v, epi32) WF_X86_EXTREMES(u32v, epu32)
#else
WF_EXTREMES(i32v) WF_EXTREMES(u32v)
#endif
WF_REGISTER_REAL(f32v, f32, boolv, i32v, 32, 0x1.fffffep-2f)
WF_REGISTER_REAL(f64h, f64, boolh, i64h, 64, 0x1.fffffffffffffp-2)
WF_DEFINE1(rsqrt, f64h, 1 / wf_sqrt_f64h(a))

#define WF_PAIR1(name, S) WF_DEFINE1(name, S##v, ((wf_##S##v){wf_##name##_##S##h(a.low), wf_##name##_##S##h(a.high)}))
#define WF_PAIR2(name, S) WF_DEFINE2(name, S##v, ((wf_##S##v){wf_##name##_##S##h(a.low, b.low), wf_##name##_##S##h(a.high, b.high)}))
#define WF_PAIR3(name, S) WF_DEFINE3(name, S##v, ((wf_##S##v){wf_##name##_##S##h(a.low, b.low, c.low), wf_##name##_##S##h(a.high, b.high, c.high)}))
#define WF_PAIR_TEST(name, S) WF_DEFINE_TEST(name, S##v, boolv, wf_join_masks(wf_##name##_##S##h(a.low, b.low), wf_##name##_##S##h(a.high, b.high)))

#define WF_PAIR_NUMBER(S)                                                                                              \
    WF_INLINE wf_##S##v wf_splat_##S##v(wf_##S a) { return (wf_##S##v){wf_splat_##S##h(a), wf_splat_##S##h(a)}; }      \
    WF_DEFINE_SELECT(S##v, boolv, ((wf_##S##v){wf_select_##S##h(wf_low_mask(a), b.low, c.low), wf_select_##S##h(wf_high_mask(a), b.high, c.high)})) \
    WF_PAIR_TEST(eq, S) WF_PAIR_TEST(ne, S) WF_PAIR_TEST(lt, S) WF_PAIR_TEST(le, S) WF_PAIR_TEST(gt, S) WF_PAIR_TEST(ge, S) \
    WF_PAIR2(add, S) WF_PAIR2(sub, S) WF_PAIR2(mul, S) WF_PAIR1(neg, S) WF_PAIR2(fmin, S) WF_PAIR2(fmax, S)

#define WF_PAIR_INTEGER(S)                                                                               \
    WF_PAIR_NUMBER(S)                                                                                    \
    WF_PAIR2(shl, S) WF_PAIR2(shr, S) WF_PAIR2(and, S) WF_PAIR2(or, S) WF_PAIR2(xor, S) WF_PAIR1(not, S) \
    WF_OUTLINE wf_##S##v wf_div_##S##v(wf_##S##v a, wf_##S##v b)                                      \
    {                                                                                                    \
        for (int k = 0; k < WF_LANES; k++)                                                               \
            ((wf_##S *)&a)[k] = wf_div_##S(((wf_##S *)&a)[k], ((wf_##S *)&b)[k]);                        \
        return a;                                                                                        \
    }

WF_PAIR_INTEGER(i64)
WF_PAIR_INTEGER(u64)
WF_PAIR_NUMBER(f64)
WF_PAIR2(div, f64) WF_PAIR1(fabs, f64) WF_PAIR2(copysign, f64) WF_PAIR3(fma, f64) WF_PAIR3(muladd, f64)
WF_PAIR1(sqrt, f64) WF_PAIR1(rsqrt, f64) WF_PAIR1(floor, f64) WF_PAIR1(ceil, f64) WF_PAIR1(trunc, f64)
WF_PAIR1(round, f64) WF_PAIR1(rint, f64) WF_PAIR2(careful_mul, f64) WF_PAIR3(careful_muladd, f64)

// wf_<to>_of_<from>v converts as a C cast does. It goes through one vector of all the lanes, however wide.
#define WF_WHOLE(S) union { wf_##S##v lanes; wf_##S __attribute__((vector_size(WF_LANES * sizeof(wf_##S)))) whole; }
#define WF_CONVERSION(to, from)                                                          \
    WF_INLINE wf_##to##v wf_##to##_of_##from##v(wf_##from##v a)                          \
    {                                                                                    \
        WF_WHOLE(from) source = {a};                                                     \
        WF_WHOLE(to) target;                                                             \
        target.whole = __builtin_convertvector(source.whole, __typeof__(target.whole));  \
        return target.lanes;                                                             \
    }
#define WF_CONVERSIONS(to) \
    WF_CONVERSION(to, i32) WF_CONVERSION(to, u32) WF_CONVERSION(to, i64) WF_CONVERSION(to, u64) WF_CONVERSION(to, f32) WF_CONVERSION(to, f64) \
    WF_INLINE wf_##to wf_first_##to##v(wf_##to##v a) { WF_WHOLE(to) all = {a}; return all.whole[0]; }
WF_CONVERSIONS(i32) WF_CONVERSIONS(u32) WF_CONVERSIONS(i64) WF_CONVERSIONS(u64) WF_CONVERSIONS(f32) WF_CONVERSIONS(f64)

// A double holds the quotient of two 32-bit integers closely enough to truncate it. The reciprocal, which can often be
// taken once for many, is made a little larger so that a whole quotient does not fall short.
#define WF_QUOTIENT(S, divisor) wf_##S##_of_f64v(wf_mul_f64v(wf_f64_of_##S##v(a), wf_div_f64v(wf_splat_f64v(1 + 0x1p-40), wf_f64_of_##S##v(divisor))))
WF_DEFINE2(div, u32v, wf_select_u32v(wf_eq_u32v(b, (wf_u32v){0}), b, WF_QUOTIENT(u32, wf_fmax_u32v(b, wf_splat_u32v(1)))))
WF_INLINE wf_i32v wf_div_i32v(wf_i32v a, wf_i32v b)
{
    wf_boolv is_special = wf_le_u32v((wf_u32v)b + 1, wf_splat_u32v(1)); // by 0 or by -1, which a product does right
    return wf_select_i32v(is_special, a * b, WF_QUOTIENT(i32, wf_select_i32v(is_special, wf_splat_i32v(1), b)));
}

#define WF_REMAINDER(S) wf_sub_##S##v(a, wf_mul_##S##v(wf_div_##S##v(a, b), b))
WF_DEFINE2(rem, u32v, WF_REMAINDER(u32)) WF_DEFINE2(rem, i64v, WF_REMAINDER(i64)) WF_DEFINE2(rem, u64v, WF_REMAINDER(u64))

// Whether all of `a` is from 0 up to a period `b` that is far from overflow.
WF_INLINE bool wf_are_in_period(wf_i32v a, wf_i32v b, wf_u32v *period)
{
    *period = (wf_u32v)wf_select_i32v(wf_lt_u32v((wf_u32v)b - 1, wf_splat_u32v(1U << 29U)), b, wf_splat_i32v(0));
    return WF_LIKELY(!wf_any(wf_ge_u32v((wf_u32v)a, *period)));
}

// An index that is wrapped is mostly in its range already, or else within one period of it, and needs no division.
WF_INLINE wf_i32v wf_rem_i32v(wf_i32v a, wf_i32v b)
{
    wf_u32v period;
    if (wf_are_in_period(a, b, &period))
        return a;
    wf_u32v window = wf_fmax_u32v(3 * period, wf_splat_u32v(1)) - 1;
    if (WF_UNLIKELY(wf_any(wf_ge_u32v((wf_u32v)a + (period - 1), window))))
        return WF_REMAINDER(i32);
    return wf_select_i32v(wf_gt_i32v(b, a), a, a - b);
}

// (a + b) % b, which is how C wraps an index that may be negative.
WF_INLINE wf_i32v wf_wrap_i32v(wf_i32v a, wf_i32v b)
{
    wf_u32v period;
    return wf_are_in_period(a, b, &period) ? a : wf_rem_i32v(a + b, b);
}

// A ramp has `first` in lane 0, and goes up by `step` from each lane to the next.
#define WF_LANES_INTEGER(S)                                                                           \
    WF_INLINE wf_##S##v wf_ramp_##S##v(wf_##S first, wf_##S step)                                     \
    {                                                                                                 \
        return wf_add_##S##v(wf_splat_##S##v(first), wf_mul_##S##v(wf_##S##_of_i32v(WF_IOTA), wf_splat_##S##v(step))); \
    }
WF_LANES_INTEGER(i32) WF_LANES_INTEGER(u32) WF_LANES_INTEGER(i64) WF_LANES_INTEGER(u64)
// clang-format on

#endif
