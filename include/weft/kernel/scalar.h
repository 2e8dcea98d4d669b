// Functions of plain numbers that do not belong to one precision.

// weftc takes a function of the C library that is not one of its primitives from `wf_standard_` and its name.
#define WF_MAGNITUDE(name, type)  \
    WF_FUNCTION type name(type x) \
    {                             \
        return x < 0 ? -x : x;    \
    }
WF_MAGNITUDE(wf_abs, int)
WF_MAGNITUDE(wf_standard_abs, int)
WF_MAGNITUDE(wf_standard_labs, long)
WF_MAGNITUDE(wf_standard_llabs, long long)
#undef WF_MAGNITUDE

WF_FUNCTION long wf_standard_expect(long value, long expected)
{
    (void)expected;
    return value;
}

// These take int, float and double in any mixture, and convert them as C's operators do.
#define WF_OF_ONE(A)                           \
    WF_FUNCTION A wf_sign(A x)                 \
    {                                          \
        return x != x ? x : (x > 0) - (x < 0); \
    }

#define WF_OF_TWO(A, B, RESULT, minimum, maximum) \
    WF_FUNCTION RESULT wf_min(A a, B b)           \
    {                                             \
        return minimum;                           \
    }                                             \
    WF_FUNCTION RESULT wf_max(A a, B b)           \
    {                                             \
        return maximum;                           \
    }
#define WF_OF_FLOATS(A, B) WF_OF_TWO(A, B, float, fminf(a, b), fmaxf(a, b))
#define WF_OF_DOUBLES(A, B) WF_OF_TWO(A, B, double, fmin(a, b), fmax(a, b))

// At either end, the gradient of wf_clamp goes to x.
#define WF_OF_THREE(A, B, C)                                                             \
    WF_FUNCTION __typeof__((A)0 + (B)0 + (C)0) wf_clamp(A x, B low, C high)              \
    {                                                                                    \
        __typeof__(x + low) raised = x < low ? low : x;                                  \
        return raised > high ? high : raised;                                            \
    }                                                                                    \
    WF_FUNCTION __typeof__((A)0 + (B)0 + (C)0 + 0.0f) wf_lerp(A a, B b, C t)             \
    {                                                                                    \
        __typeof__(a + b + t + 0.0f) share = t;                                          \
        return a * (1 - share) + b * share;                                              \
    }                                                                                    \
    WF_FUNCTION __typeof__((A)0 + (B)0 + (C)0 + 0.0f) wf_smoothstep(A low, B high, C x)  \
    {                                                                                    \
        __typeof__(low + high + x + 0.0f) start = low, t = (x - start) / (high - start); \
        return t < 0 ? 0 : t > 1 ? 1 : t * t * (3 - 2 * t);                              \
    }
#define WF_WITH_THIRD(A, B) WF_OF_THREE(A, B, int) WF_OF_THREE(A, B, float) WF_OF_THREE(A, B, double)
#define WF_WITH_SECOND(A) WF_OF_ONE(A) WF_WITH_THIRD(A, int) WF_WITH_THIRD(A, float) WF_WITH_THIRD(A, double)

// clang-format off
WF_WITH_SECOND(int) WF_WITH_SECOND(float) WF_WITH_SECOND(double)
WF_OF_TWO(int, int, int, a < b ? a : b, a > b ? a : b)
WF_OF_FLOATS(int, float) WF_OF_FLOATS(float, int) WF_OF_FLOATS(float, float)
WF_OF_DOUBLES(int, double) WF_OF_DOUBLES(float, double) WF_OF_DOUBLES(double, double)
WF_OF_DOUBLES(double, int) WF_OF_DOUBLES(double, float)
// clang-format on

#undef WF_OF_ONE
#undef WF_OF_TWO
#undef WF_OF_FLOATS
#undef WF_OF_DOUBLES
#undef WF_OF_THREE
#undef WF_WITH_THIRD
#undef WF_WITH_SECOND

            WF_FUNCTION uint64_t wf_detail_scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

// Output number `counter` of the generator SplitMix64, started from the scrambled seed.
WF_FUNCTION uint64_t wf_rand_bits(uint64_t seed, uint64_t counter)
{
    return wf_detail_scramble(wf_detail_scramble(seed) + (counter + 1) * 0x9E3779B97F4A7C15);
}
