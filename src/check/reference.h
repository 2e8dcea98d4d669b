// The reference device: it runs a recorded tape at 256 bits, one thread at a time, in memory of its own.
#ifndef WEFT_CHECK_REFERENCE_H
#define WEFT_CHECK_REFERENCE_H

#include "check/image.h"
#include "launch/launch.h"
#include "tape/tape.h"

// One of the tape's storages.
struct holding {
    const struct slot *slot;
    char *first; // its first contents, or NULL if the tape reads none
    struct image image;
};

struct reference {
    wf_context *context;
    const wf_tape *tape;
    const wf_array *loss;
    struct heap heap;
    struct holding *holdings;
    int64_t holding_count;
    struct map positions; // from the address of a storage to its holding's position, plus 1
    struct program *programs;
    struct arithmetic arithmetic;
    int64_t contests;
};

// A move of some consecutive scalars of one of the tape's storages, counted in its root layout.
struct probe {
    const struct storage *storage;
    struct range scalars;
    const double *direction; // by scalar
    double step;
    uint64_t rounding; // see struct arithmetic. An odd one also reverses threads whose order was not remembered.
};

struct measurement {
    double loss, slope;
    wf_scalar coarsest; // see struct arithmetic
};

// Takes copies of the tape's first contents. It must be closed even if this fails.
wf_status weft_reference_open(struct reference *reference, const wf_tape *tape, const wf_array *loss);
void weft_reference_close(struct reference *reference);

// The storage is one that the tape uses.
struct holding *weft_reference_find(const struct reference *reference, const struct storage *storage);

wf_status weft_reference_run(struct reference *reference, const struct probe *probe, struct measurement *result);

// These two run a step on the images of its operands.
void weft_interpret(struct reference *reference, const struct program *program, const struct launch *launch,
                    struct image *const *images);
void weft_calculate(struct reference *reference, const struct step *step, struct image *const *images);

#endif
