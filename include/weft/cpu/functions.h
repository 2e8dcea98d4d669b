// The functions of <math.h> on vector lanes: from SLEEF where the instruction set has it, else lane by lane.
#ifndef WEFT_CPU_FUNCTIONS_H
#define WEFT_CPU_FUNCTIONS_H

// A call through a volatile pointer is never worked out at compile time, where it might round otherwise.
#define WF_LIBM(S)                                                                                              \
    WF_OUTLINE wf_##S##v wf_libm1_##S##v(wf_##S (*volatile function)(wf_##S), wf_##S##v a)                      \
    {                                                                                                           \
        for (int k = 0; k < WF_LANES; k++)                                                                      \
            ((wf_##S *)&a)[k] = function(((wf_##S *)&a)[k]);                                                    \
        return a;                                                                                               \
    }                                                                                                           \
    WF_OUTLINE wf_##S##v wf_libm2_##S##v(wf_##S (*volatile function)(wf_##S, wf_##S), wf_##S##v a, wf_##S##v b) \
    {                                                                                                           \
        for (int k = 0; k < WF_LANES; k++)                                                                      \
            ((wf_##S *)&a)[k] = function(((wf_##S *)&a)[k], ((wf_##S *)&b)[k]);                                 \
        return a;                                                                                               \
    }                                                                                                           \
    static inline wf_##S wf_round_to_half_##S(wf_##S a)                                                         \
    {                                                                                                           \
        return (wf_##S)(_Float16)a;                                                                             \
    }                                                                                                           \
    typedef struct wf_sincos_##S##v {                                                                           \
        wf_##S##v sin, cos;                                                                                     \
    } wf_sincos_##S##v;
WF_LIBM(f32)
WF_LIBM(f64)

WF_DEFINE1(round_to_half, f32v, wf_floats_of_halves(wf_halves_of_floats(a)))
WF_DEFINE1(round_to_half, f64v, wf_libm1_f64v(wf_round_to_half_f64, a))

// `result`, except that libm's function has the last word on the lanes where it is infinite.
#define WF_CONFIRMED(arity, S, result, ...)                                                                           \
    __extension__({                                                                                                   \
        wf_##S##v first = result;                                                                                     \
        wf_boolv is_infinite = wf_eq_##S##v(wf_fabs_##S##v(first), wf_splat_##S##v(INFINITY));                        \
        WF_UNLIKELY(wf_any(is_infinite)) ? wf_select_##S##v(is_infinite, wf_libm##arity##_##S##v(__VA_ARGS__), first) \
                                         : first;                                                                     \
    })

#ifdef WF_SLEEF_SET

#define WF_FUNCTION1_f32v(name, accuracy, a) WF_SLEEF_f32v(name, accuracy)(a)
#define WF_FUNCTION2_f32v(name, accuracy, a, b) WF_SLEEF_f32v(name, accuracy)(a, b)
#define WF_FUNCTION1_f64v(name, accuracy, a) \
    ((wf_f64v){WF_SLEEF_f64h(name, accuracy)((a).low), WF_SLEEF_f64h(name, accuracy)((a).high)})
#define WF_FUNCTION2_f64v(name, accuracy, a, b) \
    ((wf_f64v){WF_SLEEF_f64h(name, accuracy)((a).low, (b).low), WF_SLEEF_f64h(name, accuracy)((a).high, (b).high)})

#include <weft/cpu/elementary.h>

WF_INLINE wf_sincos_f64v wf_sincos_of_f64v(wf_f64v a)
{
    __auto_type low = WF_SLEEF_f64h(sincos, u35)(a.low);
    __auto_type high = WF_SLEEF_f64h(sincos, u35)(a.high);
    return (wf_sincos_f64v){{low.x, high.x}, {low.y, high.y}};
}

#else

// Not in ISO C, so <math.h> may leave them out.
float exp10f(float x);
double exp10(double x);

#define WF_FUNCTION1_f32v(name, accuracy, a) wf_libm1_f32v(name##f, a)
#define WF_FUNCTION2_f32v(name, accuracy, a, b) wf_libm2_f32v(name##f, a, b)
#define WF_FUNCTION1_f64v(name, accuracy, a) wf_libm1_f64v(name, a)
#define WF_FUNCTION2_f64v(name, accuracy, a, b) wf_libm2_f64v(name, a, b)

WF_DEFINE1(exp, f32v, wf_libm1_f32v(expf, a))
WF_DEFINE1(log, f32v, wf_libm1_f32v(logf, a))
WF_DEFINE1(tanh, f32v, wf_libm1_f32v(tanhf, a))

WF_INLINE wf_sincos_f32v wf_sincos_of_f32v(wf_f32v a)
{
    return (wf_sincos_f32v){wf_libm1_f32v(sinf, a), wf_libm1_f32v(cosf, a)};
}

WF_INLINE wf_sincos_f64v wf_sincos_of_f64v(wf_f64v a)
{
    return (wf_sincos_f64v){wf_libm1_f64v(sin, a), wf_libm1_f64v(cos, a)};
}

#endif

#endif
