// The types and ranks for which <weft/ops.h> is held against weftc. Thread t takes element t of `in` to element t / 4
// of an output, or to element t for a store. Arrays of rank n have n - 1 axes of extent 2, after one that takes the
// rest.
#ifndef WEFT_TESTS_PAIRS_H
#define WEFT_TESTS_PAIRS_H

#define THREADS 32

// The last column lists the atomics that weftc has for the type.
#define EACH_CASE(X)      \
    X(1, f32, float, ALL) \
    X(2, f64, double, ALL) X(3, f16, wf_half, SUMS) X(4, vec3, wf_vec3, ALL) X(3, mat22d, wf_mat22d, ALL)

#define SUMS(X, ...) X(add, __VA_ARGS__) X(sub, __VA_ARGS__)
#define ALL(X, ...) SUMS(X, __VA_ARGS__) X(min, __VA_ARGS__) X(max, __VA_ARGS__)

#endif
