// Random kernels. None has a race, an index out of range or anything that C leaves undefined, if it is given arrays as
// large as its parameters ask for.
#ifndef WEFT_TESTS_KERNEL_H
#define WEFT_TESTS_KERNEL_H

#include "dice.h"
#include "prelude.h"

#include <stdio.h>
#include <weft/abi.h>

typedef enum kind { KIND_SCALAR, KIND_VEC2, KIND_VEC3, KIND_MAT22, KIND_INT } kind;

typedef struct element {
    kind kind;
    bool is_double;
} element;

typedef enum role {
    ROLE_READ,
    ROLE_WRITE, // each thread has a block of its own, and none writes the halo
    ROLE_ADD,
    ROLE_MIN,
    ROLE_MAX,
    ROLE_NUMBERS, // small natural numbers, one for each thread
    ROLE_ORDER,   // a permutation of the threads
    ROLE_COUNTER, // starts at zero
    ROLE_SLOTS,   // where each thread notes the up to two values that it takes from the counter; starts at -1
    ROLE_PACKED,  // indexed by those values
} role;

// What a thread's block on an axis is counted by.
typedef enum base { BY_NOTHING, BY_ROW, BY_I, BY_J, BY_THREAD, BY_REVERSED, BY_ORDER } base;

// An extent is at least `stride` times the count of blocks, plus `halo`.
typedef struct axis_plan {
    base base;
    int stride, halo;
    bool is_fixed; // it is declared as exactly that constant
} axis_plan;

typedef struct parameter {
    role role;
    element element;
    int rank;
    axis_plan axes[2];
    bool is_regular;  // only its blocks and their halos are used
    bool is_compound; // sums use += and -=
} parameter;

typedef enum precision { PRECISION_DOUBLE, PRECISION_FLOAT, PRECISION_MIXED } precision;

typedef struct kernel {
    int number, grid_rank;
    bool is_double, takes_slots;
    unsigned features;
    parameter parameters[MOST_PARAMETERS];
    int parameter_count;
    const wf_kernel *compiled; // by weftc
    native_function *native;   // by the C compiler
} kernel;

// Each kernel has a random subset, so that some have much of one thing.
enum feature {
    VECTORS = 1,
    MATRICES = 2,
    LOCALS = 4,
    POINTERS = 8,
    CALLS = 16,
    LOOPS = 32,
    BRANCHES = 64,
    JUMPS = 128,
    MATHS = 256,
    KINKS = 512,
    FEATURES_END = 1024,
};

kernel random_kernel(uint64_t *seed, int number, precision precision);

// Writes the kernel `k<number>`, and `native<number>` for the C compiler.
void write_kernel(FILE *out, uint64_t *seed, const kernel *self);

// The position of the parameter with this role, or -1.
int find_role(const kernel *self, role role);

static inline int scalars_in(element type)
{
    return type.kind == KIND_INT ? 1 : (int)type.kind + 1;
}

#endif
