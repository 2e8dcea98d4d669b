// Functions of one floating-point number, and random numbers. Included once for each precision.

// <math.h> declares these two only under _GNU_SOURCE.
WF_REAL WF_MATH(exp10)(WF_REAL x);
void WF_MATH(sincos)(WF_REAL x, WF_REAL *sine, WF_REAL *cosine);

#define WF_FORMULA(type, name, parameters, ...) \
    WF_FUNCTION type name parameters            \
    {                                           \
        return __VA_ARGS__;                     \
    }
WF_FORMULA(WF_REAL, wf_abs, (WF_REAL x), WF_MATH(fabs)(x))
WF_FORMULA(int, wf_standard_isnan, (WF_REAL x), x != x)
WF_FORMULA(int, wf_standard_isinf, (WF_REAL x), wf_abs(x) == INFINITY)
WF_FORMULA(int, wf_standard_isinf_sign, (WF_REAL x), (x == INFINITY) - (x == -INFINITY))
WF_FORMULA(int, wf_standard_isfinite, (WF_REAL x), wf_abs(x) < INFINITY)
WF_FORMULA(int, wf_standard_isnormal, (WF_REAL x), isfinite(x) && wf_abs(x) >= WF_BY_PRECISION(0x1p-126, 0x1p-1022))
WF_FORMULA(int, wf_standard_signbit, (WF_REAL x), WF_MATH(copysign)(1, x) < 0)
WF_FORMULA(WF_REAL, wf_standard_fdim, (WF_REAL x, WF_REAL y), x <= y ? 0 : x - y)
WF_FORMULA(WF_REAL, wf_standard_nearbyint, (WF_REAL x), WF_MATH(rint)(x))
WF_FORMULA(long, wf_standard_lrint, (WF_REAL x), (long)WF_MATH(rint)(x))
WF_FORMULA(long, wf_standard_lround, (WF_REAL x), (long)WF_MATH(round)(x))
WF_FORMULA(long long, wf_standard_llrint, (WF_REAL x), (long long)WF_MATH(rint)(x))
WF_FORMULA(long long, wf_standard_llround, (WF_REAL x), (long long)WF_MATH(round)(x))
#undef WF_FORMULA

WF_FUNCTION void wf_standard_sincos(WF_REAL x, WF_REAL *sine, WF_REAL *cosine)
{
    *sine = WF_MATH(sin)(x);
    *cosine = WF_MATH(cos)(x);
}

WF_FUNCTION WF_REAL wf_standard_modf(WF_REAL x, WF_REAL *whole)
{
    WF_REAL truncated = *whole = WF_MATH(trunc)(x);
    if (x == truncated) // fixes the sign of the zero, and leaves the slope at 1
        return isinf(x) ? WF_MATH(copysign)(0, x) : signbit(x) ? -(truncated - x) : x - truncated;
    return x - truncated;
}

WF_FUNCTION WF_REAL wf_standard_remainder(WF_REAL x, WF_REAL y)
{
    WF_REAL sign = WF_MATH(copysign)(1, x), period = wf_abs(y);
    WF_REAL rest = WF_MATH(fmod)(sign * x, 2 * period);
    if (rest > period - rest) {
        rest -= period;
        if (rest >= period - rest)
            rest -= period;
    }
    return sign * rest;
}

// In three steps, so that no factor overflows unless the result does.
WF_FUNCTION WF_REAL wf_standard_ldexp(WF_REAL x, int exponent)
{
    exponent = wf_clamp(exponent, (int)WF_BY_PRECISION(-300.0, -2200.0), (int)WF_BY_PRECISION(300.0, 2200.0));
    WF_REAL third = WF_MATH(exp2)(exponent / 3);
    return x * third * third * WF_MATH(exp2)(exponent - exponent / 3 * 2);
}

WF_FUNCTION WF_REAL wf_detail_erf_slope(WF_REAL y)
{
    return (WF_REAL)1.1283791670955125739 * WF_MATH(exp)(-y * y);
}

// Moves y so that erf(y) grows by `residual`, to second order. So the first two derivatives by the residual are exact,
// and the search for y need not be differentiated.
WF_FUNCTION WF_REAL wf_detail_refine_erf(WF_REAL y, WF_REAL residual)
{
    WF_REAL step = residual / wf_detail_erf_slope(y);
    return y + step * (1 + y * step);
}

// For |x| up to 1/2, starting from the Taylor series.
WF_FUNCTION WF_REAL wf_detail_central_erfinv(WF_REAL x)
{
    WF_REAL fixed = WF_SAME(freeze_twice, x), square = fixed * fixed;
    WF_REAL y = fixed * ((WF_REAL)0.886227 + square * ((WF_REAL)0.232014 + square * (WF_REAL)0.127556));
    y = wf_detail_refine_erf(y, fixed - WF_MATH(erf)(y));
    return wf_detail_refine_erf(y, x - WF_MATH(erf)(y));
}

// For q below 1/2.
WF_FUNCTION WF_REAL wf_detail_tail_erfcinv(WF_REAL q)
{
    const WF_REAL root_pi = 1.7724538509055160273;
    WF_REAL depth = -WF_MATH(log)(q);
    if (q == 0)
        return depth;
    WF_REAL y = WF_MATH(sqrt)(depth - WF_MATH(log)(root_pi * WF_MATH(sqrt)(depth)));
    if (depth > WF_BY_PRECISION(80.0, 690.0)) { // erfc would underflow, and its asymptotic series is exact enough
        for (int k = 0; k < 4; k++) {
            WF_REAL h = 1 / (2 * y * y), series = 1 - h * (1 - 3 * h * (1 - 5 * h * (1 - 7 * h)));
            y = WF_MATH(sqrt)(depth + WF_MATH(log)(series / (root_pi * y)));
        }
        return y;
    }
    // Newton's method on the logarithm, which is nearly a parabola.
    for (int k = 0; k < (int)WF_BY_PRECISION(2.0, 3.0); k++) {
        WF_REAL tail = WF_MATH(erfc)(y);
        y += (WF_MATH(log)(tail) + depth) * (tail / wf_detail_erf_slope(y));
    }
    y = WF_SAME(freeze_twice, y);
    return wf_detail_refine_erf(y, WF_MATH(erfc)(y) - q);
}

// `tail` is 1 - |x|, which the caller may know more exactly than x.
WF_FUNCTION WF_REAL wf_detail_erfinv(WF_REAL x, WF_REAL tail)
{
    if (tail >= (WF_REAL)0.5)
        return wf_detail_central_erfinv(x);
    return WF_MATH(copysign)(1, x) * wf_detail_tail_erfcinv(tail);
}

WF_FUNCTION WF_REAL wf_erfinv(WF_REAL x)
{
    return wf_detail_erfinv(x, 1 - wf_abs(x));
}

WF_FUNCTION WF_REAL wf_erfcinv(WF_REAL x)
{
    return wf_detail_erfinv(1 - x, x > 1 ? 2 - x : x);
}

// Uniform in [0, 1), from as many of the leading bits as the precision holds.
WF_FUNCTION WF_REAL WF_TYPE(wf_detail_fraction)(uint64_t bits)
{
    if (sizeof(WF_REAL) == sizeof(float))
        return (WF_REAL)(int)(bits >> 40) * (WF_REAL)0x1p-24;
    return (WF_REAL)(int64_t)(bits >> 11) * (WF_REAL)0x1p-53;
}

// Uniform in [0, 1). It depends on its arguments alone.
WF_FUNCTION WF_REAL WF_TYPE(wf_rand)(uint64_t seed, uint64_t counter)
{
    return WF_TYPE(wf_detail_fraction)(wf_rand_bits(seed, counter));
}

// Normal, with mean 0 and variance 1, by the Box-Muller transform. It is independent of wf_rand of the same arguments.
WF_FUNCTION WF_REAL WF_TYPE(wf_randn)(uint64_t seed, uint64_t counter)
{
    uint64_t first = wf_rand_bits(wf_rand_bits(seed, counter), 0), second = wf_detail_scramble(first);
    WF_REAL radius = WF_MATH(sqrt)(-2 * WF_MATH(log)(1 - WF_TYPE(wf_detail_fraction)(first)));
    return radius * WF_MATH(cos)((WF_REAL)6.2831853071795864769 * WF_TYPE(wf_detail_fraction)(second));
}
