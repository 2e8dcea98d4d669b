// What the runtime and the back ends need to know about a kernel.
#ifndef WEFTC_ANALYZE_H
#define WEFTC_ANALYZE_H

#include "compile.h"

// Fills in `rank`, `traits` and the arrays' traits.
void find_traits(compiled_kernel *compiled, const ir_function *primal);

// Whether the indices are the thread's point, with constants allowed in and beside them unless `exactly`.
bool is_at_thread(const ir_instruction *access, int kernel_rank, bool exactly);

// `need` has the arrays one of which must have a gradient for something to matter. If all inputs are among them, that
// is so nearly always that it is not worth a test, and the result is ALL_ARRAYS.
uint64_t guard_for(const compiled_kernel *compiled, uint64_t need);
// That for each instruction of a derived function, by id.
uint64_t *find_guards(const compiled_kernel *compiled, const ir_function *derived);

// A function of the launch's arguments and grid, in which IR_THREAD is the last thread on its axis. It yields the cost
// of a thread as F64; then, for each axis of each array, the declared extent, the read range and the write range, all
// as I64. A range is its four steps, its low and its high.
ir_function *derive_reach(const ir_function *primal);

enum { RANGE_LENGTH = WF_MAX_RANK + 2 };

// An addition to one of the sums that a loop carries.
typedef struct list_term {
    const ir_instruction *addition;
    int sum;     // among the loop's parameters
    int operand; // of the addition, that is the sum so far
} list_term;

typedef struct list_loop {
    int counter; // among the loop's parameters. It goes up by one, for as long as it is below `end`.
    ir_value *end;
    LIST(list_term) terms; // in their order
} list_loop;

// Whether a loop carries nothing but a counter and sums, and reads nothing that its function has `written`.
bool find_list_loop(const ir_instruction *loop, const bool *written, arena *memory, list_loop *list);

// How a value varies over the threads that run in lockstep.
typedef enum variance {
    INVARIANT, // the same in every thread of the launch
    UNIFORM,   // the same in every lane
    LINEAR,    // an integer that goes up by `step` from each lane to the next
    VARYING,
} variance;

typedef struct shape {
    variance variance;
    int64_t step;
} shape;

// By value. Lanes run along `axis`. With `general`, whatever differs between threads or comes from memory is VARYING.
shape *find_shapes(const ir_function *function, int axis, bool general);

static inline shape shape_of(const shape *shapes, const ir_value *value)
{
    return ir_is_constant(value) ? (shape){INVARIANT, 0} : shapes[value->id];
}

#endif
