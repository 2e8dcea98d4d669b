// What runs a kernel's own source as plain C: OpenMP loops over its grid, and the few arrays that they need.
//
// time_plain.py gives every kernel a first parameter, `grid_point`. A wf_vec3 takes 16 bytes here, as Clang has it.
#ifndef WEFT_BENCH_PLAIN_LOOPS_H
#define WEFT_BENCH_PLAIN_LOOPS_H

#include <omp.h>
#include <string.h>
#include <weft/kernel.h>

#define wf_tid(axis) grid_point[axis]

// Each thread has its own copy of whatever is summed into.
#undef wf_atomic_add
#undef wf_atomic_sub
#define wf_atomic_add(pointer, ...) (*(pointer) += (__VA_ARGS__))
#define wf_atomic_sub(pointer, ...) (*(pointer) -= (__VA_ARGS__))

typedef struct named_array {
    const char *name;
    void *data; // a number is one double
    size_t rows, bytes;
} named_array;

typedef struct problem {
    const named_array *inputs;
    char *unused; // memory from which the other arrays are cut, anew in each evaluation
} problem;

static const named_array *find(const problem *p, const char *name)
{
    const named_array *array = p->inputs;
    while (strcmp(array->name, name) != 0)
        array++;
    return array;
}

static void *input(const problem *p, const char *name)
{
    return find(p, name)->data;
}

static int rows(const problem *p, const char *name)
{
    return (int)find(p, name)->rows;
}

static double number(const problem *p, const char *name)
{
    return *(double *)input(p, name);
}

static int integer(const problem *p, const char *name)
{
    return (int)number(p, name);
}

// Arrays are staggered by a few cache lines, so that equal indices do not fall in one set.
static void *scratch(problem *p, size_t bytes)
{
    void *data = p->unused;
    p->unused += (bytes + 63) / 64 * 64 + 320;
    return data;
}

static void *like(problem *p, const char *name)
{
    return scratch(p, find(p, name)->bytes);
}

static void *state(problem *p, const char *name)
{
    return memcpy(like(p, name), input(p, name), find(p, name)->bytes);
}

static void *zeros(problem *p, size_t bytes)
{
    enum { BLOCK = 1 << 16 };
    char *data = scratch(p, bytes);
#pragma omp parallel for if (bytes > BLOCK)
    for (size_t done = 0; done < bytes; done += BLOCK)
        memset(data + done, 0, bytes - done < BLOCK ? bytes - done : BLOCK);
    return data;
}

// An array of floats with a copy for each thread. The first copy receives the total.
typedef struct summed {
    void *total;
    size_t floats;
} summed;

static summed summed_array(problem *p, size_t bytes)
{
    size_t padded = (bytes + 63) / 64 * 64;
    return (summed){scratch(p, padded * omp_get_max_threads()), padded / sizeof(float)};
}

static void *own_zeros(summed sum)
{
    return memset((float *)sum.total + sum.floats * omp_get_thread_num(), 0, sum.floats * sizeof(float));
}

// Called by all threads of a parallel region.
static void merge(summed sum)
{
    float *total = sum.total;
    for (int thread = 1; thread < omp_get_num_threads(); thread++) {
#pragma omp for simd schedule(static) nowait
        for (size_t k = 0; k < sum.floats; k++)
            total[k] += total[sum.floats * thread + k];
    }
}

// The loops that call a kernel. The innermost of a square or a cube is vectorised.
// clang-format off
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LOOP(index, count, ...) PRAGMA(omp __VA_ARGS__) for (int index = 0; index < (count); index++)
#define CALL(kernel, i, j, k, ...) kernel((const int[]){i, j, k}, __VA_ARGS__)

#define OVER_LINE(count, kernel, ...) \
    LOOP(i, count, parallel for default(firstprivate)) CALL(kernel, i, 0, 0, __VA_ARGS__)

#define OVER_SQUARE(side, kernel, ...) \
    LOOP(i, side, parallel for default(firstprivate)) LOOP(j, side, simd) CALL(kernel, i, j, 0, __VA_ARGS__)

#define OVER_CUBE(side, kernel, ...)                                               \
    LOOP(i, side, parallel for default(firstprivate)) for (int j = 0; j < (side); j++) \
        LOOP(k, side, simd) CALL(kernel, i, j, k, __VA_ARGS__)

// Sets `sum`, a `summed`, to what a kernel adds into its last parameter.
#define SCATTER(sum, count, kernel, ...)                              \
    PRAGMA(omp parallel default(firstprivate)) {                      \
        void *own = own_zeros(sum);                                   \
        LOOP(i, count, for) CALL(kernel, i, 0, 0, __VA_ARGS__, own);  \
        merge(sum);                                                   \
    }

// These return what a kernel adds into its last parameter, which is one number.
#define RETURN_LINE_SUM(count, kernel, ...)                                  \
    double loss = 0;                                                         \
    LOOP(i, count, parallel for default(firstprivate) reduction(+ : loss)) { \
        float term = 0;                                                      \
        CALL(kernel, i, 0, 0, __VA_ARGS__, &term);                           \
        loss += term;                                                        \
    }                                                                        \
    return loss

#define RETURN_ROWS_SUM(real, rows, columns, call)                          \
    double loss = 0;                                                        \
    LOOP(i, rows, parallel for default(firstprivate) reduction(+ : loss)) { \
        real row = 0;                                                       \
        LOOP(j, columns, simd reduction(+ : row)) call;                     \
        loss += row;                                                        \
    }                                                                       \
    return loss
// clang-format on

#endif
