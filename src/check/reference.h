// The reference device: it runs a recorded tape at 256 bits, one thread at a time, in memory of its own.
#ifndef WEFT_CHECK_REFERENCE_H
#define WEFT_CHECK_REFERENCE_H

#include "check/claim.h"
#include "check/image.h"
#include "check/progress.h"
#include "launch/launch.h"
#include "tape/tape.h"

// Half of the reference's digits go to the step, relative to an array's largest number, and half to the difference.
#define STEP_EXPONENT (-NUMBER_BITS / 2)

// One of the tape's storages.
struct holding {
    const struct slot *slot;
    char *first; // its first contents, or NULL if the tape reads none
    struct image image;
};

struct reference {
    wf_context *context;
    const char *function; // that the program called
    wf_tape *tape;
    const wf_array *output;
    struct heap heap;
    struct holding *holdings;
    int64_t holding_count;
    struct map positions; // from the address of a storage to its holding's position, plus 1
    struct program *programs;
    struct arithmetic arithmetic;
    int64_t contests;
    bool has_opaque_steps; // which are differenced in their own precision
    double work;           // of one run, in the unit of `progress`
    struct progress progress;
};

// Scalars of one of the tape's storages, and the move of each: `step` times its entry of `direction`.
struct probe {
    const struct storage *storage;
    const struct layout *layout;
    const double *direction;
    double step;
};

// Takes copies of the tape's first contents. It must be closed even if this fails.
wf_status weft_reference_open(struct reference *reference, const char *function, wf_tape *tape, const wf_array *output);
void weft_reference_close(struct reference *reference);

// Zeroed memory that lasts until the reference is closed. NULL leaves an error on the context.
static inline void *reference_allocate(struct reference *reference, int64_t count, size_t size)
{
    return weft_heap_allocate(reference->context, &reference->heap, (size_t)count, size);
}

// The storage is one that the tape uses.
struct holding *weft_reference_find(const struct reference *reference, const struct storage *storage);

// These two leave an error on the context if they return NULL.
struct image *weft_reference_image(struct reference *reference, const struct storage *storage);
const struct program *weft_reference_program(struct reference *reference, const wf_kernel *kernel);

// A step that suits the scalars of a layout, as these bytes hold them.
double weft_step_size(const struct layout *layout, const char *bytes);

// Runs the whole tape from its first contents, with some of the probe's scalars moved. Then `slope` tells how a scalar
// of the output has followed. After an error on the context, results mean nothing.
void weft_reference_run(struct reference *reference, const struct probe *probe, struct range scalars,
                        struct manner manner);
double weft_reference_slope(struct reference *reference, const struct probe *probe, struct manner manner,
                            int64_t scalar, double *value);

// The parts of a run. After a step, `leave` closes the images that no later step needs.
void weft_reference_rewind(struct reference *reference);
void weft_reference_move(struct reference *reference, const struct probe *probe, struct range scalars,
                         struct manner manner);
void weft_reference_step(struct reference *reference, const struct step *step);
void weft_reference_leave(struct reference *reference, const struct step *step);
void weft_reference_finish(struct reference *reference); // runs and leaves every step
void weft_reference_output(struct reference *reference, int64_t scalar, struct number *number);

static inline double signed_step(double step, struct manner manner)
{
    return manner.is_reversed ? -step : step;
}

// These run a step on the images of its operands: any step, and then each kind.
void weft_reference_step_on(struct reference *reference, const struct step *step, struct image *const *images);
void weft_reference_solve(struct reference *reference, const struct step *step, struct image *const *images);
void weft_interpret(struct reference *reference, const struct program *program, const struct launch *launch,
                    struct image *const *images);
void weft_calculate(struct reference *reference, const struct step *step, struct image *const *images);
void weft_run_opaque(struct reference *reference, const struct step *step, struct image *const *images);

// Sets `first`, or fails if the tape no longer has them.
wf_status weft_fetch_first_contents(struct reference *reference, struct holding *holding);

// Copies a range of what a pin keeps to the start of `bytes`.
void weft_fetch_pinned(wf_context *context, char *bytes, struct pin pin, struct range range);

// The same for a buffer as it is. NULL stands for zeros.
void weft_fetch_buffer(wf_context *context, char *bytes, const struct buffer *buffer, struct range range);

#endif
