// A launch as a step, and as what a device is asked to run.
#ifndef WEFT_LAUNCH_LAUNCH_H
#define WEFT_LAUNCH_LAUNCH_H

#include "launch/reach.h"
#include "tape/step.h"

// Its arrays are all packed.
struct launch {
    struct step step;
    const wf_kernel *kernel;
    int grid_rank;
    int64_t grid[WF_MAX_RANK], threads;
    double cost;        // of one thread
    uint64_t unproved;  // the plainly written arrays that may have a race
    uint64_t exclusive; // those in which no two threads touch one element
    _Alignas(16) char values[];
};

enum launch_pass { PASS_FORWARD, PASS_ADJOINT, PASS_COUNT_TIES };

struct launch_call {
    const struct launch *launch;
    enum launch_pass pass;
    wf_path path;
    wf_argument *arguments;
    uint64_t gradients;
    uint64_t sums;    // the arrays in which threads may update one element: by `data` forward, else by `gradient_sum`
    uint64_t blank;   // the sums that the device must first zero, all of each array
    uint64_t aliased; // the sums that share memory with another array's gradient
    bool is_serial;   // the threads must not run side by side

    uint64_t checked;   // forward: the arrays to check for races
    uint64_t journaled; // forward: the arrays whose elements go to weft_launch_save before they are written
    // Forward, if not NULL: append the position of each thread's first remembered value, then the values, as int64_t.
    // A remote device appends whatever its adjoint needs.
    struct vector *memory;
    const int64_t *remembered; // backward: what was appended

    uint64_t filled; // set by the CPU: the blank sums that its code stores to, in place of zeroing them
    bool has_begun;  // set by the device once it may have written
};

extern const struct step_type weft_launch_type;

wf_status weft_launch_dual(wf_context *context, const struct step *step, wf_array *const *values,
                           wf_array *const *tangents);

// The same launch on other packed arrays, of which there is at least one, as a step that has not been submitted.
struct launch *weft_launch_like(const struct launch *launch, wf_array *const *arrays);

// A packed stand-in for one of the arrays, with memory only where the launch reaches. It holds what `source` has there,
// or zeros if that is NULL.
wf_array *weft_launch_stand_in(const struct launch *launch, int index, wf_array *source);

// The part of an array in that place which the launch may write, or touch at all.
wf_array *weft_launch_view(const struct launch *launch, int index, bool written, wf_array *array);

wf_status weft_launch_save(wf_context *context, const struct launch *launch, int array, int64_t element);

// What the written range of an array held before a recorded launch took its min or max, in the device's memory. NULL if
// that was not kept.
const char *weft_launch_old_extremes(const struct launch *launch, int array);

// What a recorded launch kept of its integer atomics, as `launch_call.memory` has it on the CPU, and the count of
// values. NULL if it kept nothing. A remote device's go into `fetched`.
const int64_t *weft_launch_recall(wf_context *context, const struct launch *launch, struct vector *fetched,
                                  int64_t *count);

// Reports a thread's failure.
wf_status weft_launch_fault(wf_context *context, const struct launch *launch, const wf_fault *fault);

// An access that showed a race. Threads and the element are row-major positions.
struct race {
    const wf_site *site;
    int array;
    const int64_t *extent;
    int64_t element, thread, first; // `first` touched the element before any other
    bool writes;
};

void weft_launch_race(wf_context *context, const struct launch *launch, const struct race *race);

static inline wf_shape launch_grid(const struct launch *launch, int rank)
{
    return wf_make_shape(rank, launch->grid[0], launch->grid[1], launch->grid[2], launch->grid[3]);
}

static inline struct box launch_threads(const struct launch *launch)
{
    const int64_t *grid = launch->grid;
    return (struct box){{{0, grid[0]}, {0, grid[1]}, {0, grid[2]}, {0, grid[3]}}};
}

// Narrows the layout of one of the kernel's arrays to the box that may be written, or touched at all.
void weft_launch_narrow(const struct step *step, int array, bool written, struct layout *region);

#endif
