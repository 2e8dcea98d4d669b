// Comparisons of a thread's point, as text that both weftc and the C compiler take. Each has a number of its own in
// `p`, so that it alone can be made to bound the interior of a row.
#ifndef TESTS_INTERIOR_H
#define TESTS_INTERIOR_H

enum { COMPARISONS = 30 };

typedef struct edges {
    int p[COMPARISONS];
} edges;

#define SIX_WAYS(k, a, b)                                                                                       \
    ((a(k) == b(k)) << (k) | (a((k) + 1) != b((k) + 1)) << ((k) + 1) | (a((k) + 2) < b((k) + 2)) << ((k) + 2) | \
     (a((k) + 3) <= b((k) + 3)) << ((k) + 3) | (a((k) + 4) > b((k) + 4)) << ((k) + 4) |                         \
     (a((k) + 5) >= b((k) + 5)) << ((k) + 5))

#define POINT(k) j
#define SHIFTED(k) (j + given.p[k])
#define BACKWARDS(k) (given.p[k] - 3 * j)
#define WRAPPING(k) ((unsigned)j - 2U)
#define GIVEN(k) given.p[k]
#define UNSIGNED(k) ((unsigned)given.p[k])
#define THREE(k) 3

#define OUTCOMES                                                                            \
    (SIX_WAYS(0, POINT, GIVEN) | SIX_WAYS(6, GIVEN, POINT) | SIX_WAYS(12, SHIFTED, THREE) | \
     SIX_WAYS(18, THREE, BACKWARDS) | SIX_WAYS(24, WRAPPING, UNSIGNED))

// The ways in which a stencil keeps its indices in range. Each is a weight, a row and a column.
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define FOLDED(term)                                                                          \
    term(1, (i + rows - 1) % rows, j) term(2, (i + 1) % rows, (j + 2 * n - 2) % n)            \
        term(4, i, ((j + shift) % n + n) % n) term(8, i > 0 ? i - 1 : 0, LEAST(j + 3, n - 1)) \
            term(16, i, j == 0 ? n - 1 : j - 1) term(32, i, j + 1 >= n ? 0 : j + 1) term(64, i, (j + 9) % 100 % n)

#endif
