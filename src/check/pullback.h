// Backward passes that leave the program's gradients, and the tape's observers and statistics, as they were.
#ifndef WEFT_CHECK_PULLBACK_H
#define WEFT_CHECK_PULLBACK_H

#include "array/scalars.h"
#include "tape/tape.h"

// The derivatives of one scalar of an array.
struct pullback {
    const char *function;
    wf_tape *tape;
    wf_array *output;
    int64_t row;
};

// Checks the tape and an array that a program gave to a function of <weft/check.h>.
wf_status weft_check_tape_and(const char *function, const wf_tape *tape, const char *name, const wf_array *array);

// Where to put the derivatives by the scalars of a layout of a marked storage.
struct wanted {
    const struct storage *storage;
    const struct layout *layout;
    double *gradient;
};

// The observer may be NULL.
wf_status weft_pull_back(const struct pullback *pullback, const struct wanted *wanted, int64_t count,
                         struct observer *observer);

#endif
