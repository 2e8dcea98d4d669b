// What random kernels include. With NATIVE, it makes them ordinary C functions for Clang.
#ifndef WEFT_TESTS_PRELUDE_H
#define WEFT_TESTS_PRELUDE_H

enum { MOST_PARAMETERS = 10 };

// Every kernel's parameters that are not arrays, in their order.
typedef struct launch_values {
    double factor;
    int threads, columns, trips, row;
    int extents[MOST_PARAMETERS][2];
} launch_values;

// Runs one thread.
typedef void native_function(void *const *arrays, const launch_values *values, int i, int j);

#ifdef WEFT_KERNEL
#define SQUARE(real)                \
    WF_FUNCTION real square(real x) \
    {                               \
        return x * x;               \
    }
SQUARE(float)
SQUARE(double)

static const int list_starts[] = {0, 2, 2, 3, 12, 15, 16, 21};

#ifdef NATIVE
static int point[2];
#define wf_tid(axis) point[axis]

#undef WF_KERNEL
#undef WF_ATOMIC
#undef wf_stop_gradient
#define WF_KERNEL static
#define WF_ATOMIC(kind, pointer, ...) (*(pointer) = NATIVE_##kind(*(pointer), (__typeof__(*(pointer)))(__VA_ARGS__)))
#define NATIVE_add(a, b) ((a) + (b))
#define NATIVE_sub(a, b) ((a) - (b))
#define NATIVE_min wf_min
#define NATIVE_max wf_max
#define wf_stop_gradient(...) (__VA_ARGS__)

// Threads may take their slots in any order, so this follows the one that Weft's run noted, if there is one.
#define TAKE_SLOT(counter, noted) ((noted) = (noted) >= 0 ? (noted) : (counter), (counter)++, (noted))
#else
#define TAKE_SLOT(counter, noted) ((noted) = wf_atomic_add(&(counter), 1))
#endif
#endif

#endif
