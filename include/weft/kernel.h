// What a kernel file includes: the types, the built-in functions and the library. docs/language.md is the reference.
//
// It is C as Clang reads it with -fenable-matrix.
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#ifndef WEFT_KERNEL
#define WEFT_KERNEL
#endif

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// This thread's index on one axis of the grid. weftc finds the library by this declaration, so it comes first.
int wf_tid(int axis);

// Marks a function as a kernel.
#define WF_KERNEL __attribute__((annotate("wf_kernel")))
// Marks a function as the adjoint of `function`.
#define WF_ADJOINT(function) __attribute__((annotate("wf_adjoint:" #function), unused))
// Marks a function as the tangent of `function`, which has a WF_ADJOINT.
#define WF_TANGENT(function) __attribute__((annotate("wf_tangent:" #function), unused))

#define WF_OVERLOADED __attribute__((overloadable))
#define WF_FUNCTION static inline __attribute__((overloadable, unused))

typedef _Float16 wf_half;

#define WF_DECLARE_VECTORS(scalar, suffix)                              \
    typedef scalar wf_vec2##suffix __attribute__((ext_vector_type(2))); \
    typedef scalar wf_vec3##suffix __attribute__((ext_vector_type(3))); \
    typedef scalar wf_vec4##suffix __attribute__((ext_vector_type(4)));
WF_DECLARE_VECTORS(float, )
WF_DECLARE_VECTORS(double, d)
WF_DECLARE_VECTORS(int, i)
#undef WF_DECLARE_VECTORS

// Each combines `value` with what `pointer` points to (a number, a vector or a matrix), and returns what was there.
#define wf_atomic_add(pointer, ...) WF_ATOMIC(add, pointer, __VA_ARGS__)
#define wf_atomic_sub(pointer, ...) WF_ATOMIC(sub, pointer, __VA_ARGS__)
#define wf_atomic_min(pointer, ...) WF_ATOMIC(min, pointer, __VA_ARGS__)
#define wf_atomic_max(pointer, ...) WF_ATOMIC(max, pointer, __VA_ARGS__)

// The same value, through which no gradient flows.
#define wf_stop_gradient(...) WF_SAME(stop_gradient, __VA_ARGS__)

// The gradient of function(x, ...), which is one number, by x. It has the type of x.
#define wf_gradient(function, x, ...) \
    ((__typeof__(x)(*)(__typeof__(function(x, ##__VA_ARGS__))))wf_builtin_gradient)(function(x, ##__VA_ARGS__))

// Prints one value of any type, or a string. The backward pass prints the value's adjoint.
WF_OVERLOADED void wf_print(...);
// As in C, but it returns 0. The backward pass prints the line again, with the adjoints of its floating-point values.
int printf(const char *format, ...);
// wf_expect_eq(a, b) and wf_expect_near(a, b, tolerance) fail the launch, with both values, if they differ.
WF_OVERLOADED void wf_expect_eq(...);
WF_OVERLOADED void wf_expect_near(...);

// A built-in function serves every type: a cast gives it the prototype that one call needs.
#define WF_ATOMIC(kind, pointer, ...)                                                                          \
    ((__typeof__ (*(pointer)) (*)(__typeof__(*(pointer)) *, __typeof__(*(pointer))))wf_builtin_atomic_##kind)( \
        pointer, __VA_ARGS__)
#define WF_SAME(kind, ...) ((__typeof__((__VA_ARGS__))(*)(__typeof__((__VA_ARGS__))))wf_builtin_##kind)(__VA_ARGS__)
void wf_builtin_atomic_add(void);
void wf_builtin_atomic_sub(void);
void wf_builtin_atomic_min(void);
void wf_builtin_atomic_max(void);
void wf_builtin_stop_gradient(void);
void wf_builtin_gradient(void);
// As wf_stop_gradient, for code that then restores one or two derivatives by hand. Taking more is an error.
void wf_builtin_freeze_once(void);
void wf_builtin_freeze_twice(void);
// How many times the code that calls it may be differentiated.
int wf_builtin_order(void);

#include <weft/kernel/scalar.h>

// The library is written once. WF_TYPE adds the suffix of the precision to a type's name, and WF_MATH to that of a
// function from <math.h>. WF_BY_PRECISION picks one of two floating-point literals.
#define WF_REAL float
#define WF_TYPE(name) name
#define WF_MATH(name) name##f
#define WF_BY_PRECISION(for_float, for_double) for_float##f
#include <weft/kernel/real.h>

#define WF_REAL double
#define WF_TYPE(name) name##d
#define WF_MATH(name) name
#define WF_BY_PRECISION(for_float, for_double) for_double
#include <weft/kernel/real.h>

#include <weft/kernel/convert.h>

#endif
