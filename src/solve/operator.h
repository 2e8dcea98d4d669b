// A solve's operator: the steps that the program's function submitted, moved onto arrays of their own. So they can be
// run and differentiated on any buffers, and nothing that the program holds is touched.
#ifndef WEFT_SOLVE_OPERATOR_H
#define WEFT_SOLVE_OPERATOR_H

#include "tape/tape.h"

#include <weft/solve.h>

enum { CELL_X, CELL_RESULT, FIXED_CELLS };

// One storage that the steps use.
struct cell {
    const struct storage *storage; // that the steps have: the program's, and then the operator's own
    wf_array *array;               // all of the operator's own storage; it has a buffer only while the operator is open
    wf_array *outer; // the program's elements that it starts from, if it reads any, until the solve takes them over
    int operand;     // of the solve, for those elements; 0 if there are none
    const char *name;
    bool is_written, is_read_first;
    struct range used, set; // bytes of the program's storage: all that are used, and some that are overwritten
    char *given;            // while it is open: where those elements are
};

struct captured_operator {
    wf_tape *tape; // on no list
    struct vector cells;
    bool is_linearised;
};

static inline int cell_count(const struct captured_operator *self)
{
    return (int)(self->cells.size / sizeof(struct cell));
}

static inline struct cell *cell_at(const struct captured_operator *self, int64_t index)
{
    return (struct cell *)self->cells.bytes + index;
}

// -1 if there is none.
static inline int cell_of(const struct captured_operator *self, const wf_array *array)
{
    int index = cell_count(self) - 1;
    while (index >= 0 && cell_at(self, index)->storage != array->storage)
        index--;
    return index;
}

// Calls the program's function with arrays like `x`. It must be destroyed even if this fails.
wf_status weft_operator_capture(const char *function, struct captured_operator *self, const wf_array *x,
                                wf_operator apply, void *user);
void weft_operator_destroy(wf_context *context, struct captured_operator *self);

// Gives the cells buffers, from those of a call of the solve. It must be closed even if this fails.
wf_status weft_operator_open(struct captured_operator *self, const struct step_call *call);
void weft_operator_close(struct captured_operator *self);

// Sets CELL_RESULT from CELL_X.
wf_status weft_operator_apply(struct captured_operator *self);

// Does the same on the operator's tape, which finds the gradients by the marked cells.
wf_status weft_operator_linearise(struct captured_operator *self);

#endif
