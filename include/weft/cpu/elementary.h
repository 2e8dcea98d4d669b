// The commonest functions of floats, inline: a call to SLEEF makes its caller spill every vector, and cannot overlap
// with another. Each is within 3 ulp, and gives a lane the same bits whatever its neighbours hold.
//
// The polynomials are minimax fits for the least relative error of the result, with the lowest power first.
#ifndef WEFT_CPU_ELEMENTARY_H
#define WEFT_CPU_ELEMENTARY_H

// Added to a number below 2^22, it leaves the nearest integer in the low bits.
#define WF_ROUNDER 0x1.8p23f

WF_INLINE wf_f32v wf_times_plus(wf_f32v a, float factor, wf_f32v b)
{
    return wf_fma_f32v(a, wf_splat_f32v(factor), b);
}

WF_INLINE wf_f32v wf_polynomial(wf_f32v x, const float *coefficients, int count)
{
    wf_f32v sum = wf_splat_f32v(coefficients[count - 1]);
    WF_UNROLLED (k, count - 1)
        sum = wf_fma_f32v(sum, x, wf_splat_f32v(coefficients[count - 2 - k]));
    return sum;
}

#define WF_POLYNOMIAL(x, ...) \
    wf_polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

WF_INLINE wf_f32v wf_power_of_two(wf_i32v exponent)
{
    return (wf_f32v)(((wf_u32v)exponent + 127) << 23);
}

// e^a is 2^exponent times one more than the result. The processor's minimum and maximum pass on a NaN in their second
// operand.
WF_INLINE wf_f32v wf_reduced_expm1(wf_f32v a, wf_i32v *exponent)
{
    a = WF_X86(min_ps)(wf_splat_f32v(89), WF_X86(max_ps)(wf_splat_f32v(-105), a));
    wf_f32v rounded = wf_times_plus(a, 1.44269504f, wf_splat_f32v(WF_ROUNDER)), whole = rounded - WF_ROUNDER;
    wf_f32v rest = wf_times_plus(whole, 0x1.05c61p-29f, wf_times_plus(whole, -0x1.62e43p-1f, a));
    *exponent = (wf_i32v)((wf_u32v)rounded - (wf_u32v)wf_splat_f32v(WF_ROUNDER));
    return wf_fma_f32v(rest * rest,
                       WF_POLYNOMIAL(rest, 0.49999997f, 0.166665465f, 0.0416674353f, 0.00836625881f, 0.00138706458f),
                       rest);
}

// Two factors reach the subnormal numbers.
WF_INLINE wf_f32v wf_exp_f32v(wf_f32v a)
{
    wf_i32v exponent;
    wf_f32v excess = wf_reduced_expm1(a, &exponent), half = wf_power_of_two(exponent >> 1);
    return wf_fma_f32v(excess, half, half) * wf_power_of_two(exponent - (exponent >> 1));
}

// It begins as the exponential in its slope does, so that the C compiler does most of that once for both.
WF_INLINE wf_f32v wf_tanh_f32v(wf_f32v a)
{
    wf_i32v exponent;
    wf_f32v excess = wf_reduced_expm1(a * wf_copysign_f32v(wf_splat_f32v(2), -a), &exponent);
    wf_f32v scale = wf_power_of_two(wf_fmax_i32v(exponent, wf_splat_i32v(-64))),
            loss = wf_fma_f32v(excess, scale, scale - 1);
    return wf_copysign_f32v(loss / (loss + 2), a);
}

// The number is a power of two times something from the root of a half to the root of two.
WF_INLINE wf_f32v wf_log_f32v(wf_f32v a)
{
    wf_i32v exponent = (wf_i32v)((wf_u32v)a - (wf_u32v)wf_splat_f32v(0.707106781f)) >> 23;
    wf_f32v excess = (wf_f32v)((wf_u32v)a - ((wf_u32v)exponent << 23)) - 1, square = excess * excess;
    wf_f32v even = WF_POLYNOMIAL(square, -0.499999911f, -0.250017941f, -0.165696934f, -0.143128365f);
    wf_f32v odd = WF_POLYNOMIAL(square, 0.333339512f, 0.199620545f, 0.149174452f, 0.0874257162f);
    wf_f32v result = wf_times_plus(wf_f32_of_i32v(exponent), 0x1.62e43p-1f,
                                   wf_fma_f32v(square, wf_fma_f32v(odd, excess, even), excess));
    wf_boolv is_unusual = wf_ge_u32v((wf_u32v)a - 0x00800000, wf_splat_u32v(0x7f000000)); // not positive and normal
    return WF_UNLIKELY(wf_any(is_unusual)) ? wf_select_f32v(is_unusual, WF_SLEEF_f32v(log, u35)(a), result) : result;
}

// The angle is a number of quarter turns, plus at most an eighth of a turn either way.
WF_INLINE wf_sincos_f32v wf_sincos_of_f32v(wf_f32v a)
{
    wf_f32v size = wf_fabs_f32v(a), rounded = wf_times_plus(size, 0.636619772f, wf_splat_f32v(WF_ROUNDER));
    wf_f32v quarters = rounded - WF_ROUNDER, rest = wf_times_plus(quarters, -0x1.921fb6p0f, size);
    rest = wf_times_plus(quarters, 0x1.ee59dap-50f, wf_times_plus(quarters, 0x1.777a5cp-25f, rest));
    wf_f32v square = rest * rest;
    wf_f32v sine =
        wf_fma_f32v(rest * square, WF_POLYNOMIAL(square, -0.166666538f, 0.00833210628f, -0.000195078464f), rest);
    wf_f32v cosine = WF_POLYNOMIAL(square, 1, -0.5f, 0.0416666456f, -0.00138873048f, 2.44314215e-05f);
    wf_u32v odd = (wf_u32v)rounded << 31, half_turn = (wf_u32v)rounded << 30, sign = wf_splat_u32v(1U << 31U);
    wf_boolv is_odd = wf_lt_i32v((wf_i32v)odd, wf_splat_i32v(0)), is_large = wf_gt_f32v(size, wf_splat_f32v(32768));
    wf_sincos_f32v both = {(wf_f32v)((wf_u32v)wf_select_f32v(is_odd, cosine, sine) ^ ((half_turn ^ (wf_u32v)a) & sign)),
                           (wf_f32v)((wf_u32v)wf_select_f32v(is_odd, sine, cosine) ^ ((half_turn ^ odd) & sign))};
    if (!WF_UNLIKELY(wf_any(is_large)))
        return both;
    __auto_type large = WF_SLEEF_f32v(sincos, u35)(a);
    return (wf_sincos_f32v){wf_select_f32v(is_large, large.x, both.sin), wf_select_f32v(is_large, large.y, both.cos)};
}

#endif
