// The integer vectors' functions, and conversions between precisions. A cast would reinterpret a vector's bits.

#define WF_REAL int
#define WF_VECTOR WF_INTEGERS(WF_SIZE)
#define WF_INTEGERS(size) WF_JOIN(wf_vec, size, i)
#define WF_JOIN(a, b, c) a##b##c
#define WF_SIZE 2
#include <weft/kernel/vector.h>
#undef WF_SIZE
#define WF_SIZE 3
#include <weft/kernel/vector.h>
#undef WF_SIZE
#define WF_SIZE 4
#include <weft/kernel/vector.h>
#undef WF_SIZE
#undef WF_JOIN
#undef WF_INTEGERS
#undef WF_VECTOR
#undef WF_REAL

#define WF_CONVERSION(name, TO, FROM, ...) \
    WF_FUNCTION TO name(FROM v)            \
    {                                      \
        return (TO)__VA_ARGS__;            \
    }
#define WF_OF_VECTORS(name, to, from)                                \
    WF_CONVERSION(name, wf_vec2##to, wf_vec2##from, {v.x, v.y})      \
    WF_CONVERSION(name, wf_vec3##to, wf_vec3##from, {v.x, v.y, v.z}) \
    WF_CONVERSION(name, wf_vec4##to, wf_vec4##from, {v.x, v.y, v.z, v.w})
#define WF_OF_REALS(name, to, from)                                       \
    WF_OF_VECTORS(name, to, from)                                         \
    WF_CONVERSION(name, wf_mat22##to, wf_mat22##from, v)                  \
    WF_CONVERSION(name, wf_mat33##to, wf_mat33##from, v)                  \
    WF_CONVERSION(name, wf_mat44##to, wf_mat44##from, v)                  \
    WF_CONVERSION(name, wf_quat##to, wf_quat##from, {v.x, v.y, v.z, v.w}) \
    WF_CONVERSION(name, wf_transform##to, wf_transform##from, {name(v.p), name(v.q)})

WF_OF_REALS(wf_to_float, , d)
WF_OF_REALS(wf_to_double, d, )
WF_OF_VECTORS(wf_to_float, , i)
WF_OF_VECTORS(wf_to_double, d, i)
WF_OF_VECTORS(wf_to_int, i, )
WF_OF_VECTORS(wf_to_int, i, d)

#undef WF_CONVERSION
#undef WF_OF_VECTORS
#undef WF_OF_REALS
