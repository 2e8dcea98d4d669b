// The CPU device: logical workers, and arithmetic on runs of elements.
#ifndef WEFT_CPU_CPU_H
#define WEFT_CPU_CPU_H

#include "cpu/loops.h"
#include "launch/launch.h"

// a + b, except that a zero `b` changes no bit of a negative zero: merging sums also passes over untouched elements.
#define SUM(a, b) ((a) - (0 - (b)))

// What a worker keeps from launch to launch. Each has cache lines of its own.
struct worker {
    _Alignas(POOL_ALIGNMENT) wf_work work; // first, so that callbacks find the rest
    bool has_failed;
    wf_fault fault;      // of its lowest thread that failed
    struct watch *watch; // for `work.touch`
    wf_scratch sums;     // its private copies
    wf_scratch memory;   // of struct remembered
    size_t remembered_count;
    const struct inspection *inspection;
    wf_scratch printed; // of wf_line
    size_t printed_bytes;
    struct box threads;          // its slab of a divided launch
    struct range touched, clear; // while a territory is found: its elements, and those that no earlier worker has
    wf_territory territories[WF_MAX_ARRAYS];
    wf_argument arguments[WF_MAX_ARRAYS];
    struct range copied[WF_MAX_ARRAYS]; // the elements of each array that it has a private copy of
};

struct remembered {
    int64_t thread, value;
};

struct cpu {
    struct worker *workers;
    int worker_count;
    double alone_until; // on OpenMP's clock: the calling thread does the work of all
    int patience;       // how many times longer that spell is than the stall that began it
};

// Makes sure that there are this many workers.
wf_status weft_cpu_hire(wf_context *context, int count);

bool weft_cpu_grow(wf_work *work, wf_scratch *scratch, size_t bytes);

bool weft_cpu_keep_line(wf_work *work, const wf_site *site, int64_t thread, const int64_t *values, int stride);
// Prints the lines that the workers have kept.
void weft_cpu_print(wf_context *context, struct worker *workers, int count);

// Calls `task` for each phase and each worker. A phase begins when the last has ended. The division among OpenMP's
// threads, however few it grants, does not change the result.
void weft_cpu_parallel(const wf_context *context, int workers, int phases,
                       void (*task)(void *state, int worker, int phase), void *state);

wf_status weft_cpu_launch(wf_context *context, struct launch_call *call);

// How a launch is divided. Each worker has a slab of the grid, in two halves.
struct plan {
    int workers;
    int axis;            // that is cut
    int64_t unit, units; // cuts fall on multiples of `unit`
    bool is_phased;      // all first halves must end before a second begins
    uint64_t copied;     // the sums of which the workers past the first have private copies
    uint64_t all_copied; // those of which the first has one too
};

// `reach` is filled in unless the plan is for one worker with no copies.
struct plan weft_cpu_plan(const wf_context *context, const struct launch_call *call, int width, wf_reach *reach);

// The threads from half `first` up to half `end`, counting over all workers.
struct box weft_plan_threads(const struct plan *plan, const struct launch *launch, int first, int end);

// The sums of which a worker has private copies.
static inline uint64_t plan_copies(const struct plan *plan, int worker)
{
    return worker > 0 ? plan->copied : plan->all_copied;
}

static inline char *sum_of(const struct launch_call *call, const wf_argument *argument)
{
    return call->pass == PASS_FORWARD ? argument->data : argument->gradient_sum;
}

// These set the territories: of a worker that runs the whole call, or of those of a plan, which have their copies.
void weft_claim_all(struct worker *worker, const struct launch_call *call);
void weft_claim_shares(struct worker *workers, const struct launch_call *call, const struct plan *plan,
                       const wf_reach *reach);

// The indices with which a call updates one of its sums.
static inline const wf_index_range *sum_indices(const struct launch_call *call, const wf_reach *reach, int array)
{
    return call->pass == PASS_ADJOINT ? reach[array].read : reach[array].write;
}

// Runs the whole forward call on one worker, which checks and saves the elements that are touched.
bool weft_cpu_run_watched(wf_context *context, const struct launch_call *call, struct worker *worker, wf_entry entry);

// Elements along one axis in memory.
struct strand {
    char *bytes;
    struct axis axis;
};

static inline struct strand strand_part(struct strand strand, int64_t first, int64_t count)
{
    if (strand.axis.table)
        strand.axis.table += first * strand.axis.stride;
    else
        strand.bytes += first * strand.axis.stride;
    strand.axis.extent = count;
    return strand;
}

void weft_cpu_transfer(wf_context *context, enum transfer transfer, struct place target, struct place source);
wf_status weft_cpu_evaluate(wf_context *context, const struct formula *formula);

// How many workers it takes to go through this many bytes.
int weft_cpu_transfer_workers(const wf_context *context, int64_t bytes);

void weft_cpu_copy(const struct loops *loops, int64_t size, struct strand target, struct strand source);

// Any transfer but a copy.
void weft_cpu_combine(enum transfer transfer, wf_dtype dtype, struct strand target, struct strand source);
bool weft_cpu_has_nan(wf_dtype dtype, struct strand strand);
void weft_cpu_share_ties(wf_context *context, const struct ties *ties);

static inline struct strand packed_strand(char *bytes, wf_dtype dtype, int64_t count)
{
    return (struct strand){bytes, {count, (int64_t)dtype->size, NULL}};
}

#endif
