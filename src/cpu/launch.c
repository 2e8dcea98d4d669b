// Running a planned launch: zeroing, the workers' slabs, and merging their private copies in worker order.
#include "cpu/cpu.h"

#include <string.h>

// Less than this is merged by the calling thread, which spares a barrier.
#define PARALLEL_MERGE_BYTES ((size_t)32 << 10)

// The floats that are summed in double at a time.
#define MERGE_CHUNK 512

#define TRIMMED_BYTES 1024

enum phase { PHASE_ZERO, PHASE_WHOLE, PHASE_FIRST_HALF, PHASE_SECOND_HALF, PHASE_MERGE };

struct job {
    const struct launch_call *call;
    wf_entry entry;
    struct plan plan;
    const wf_reach *reach;
    struct worker *workers;
    enum phase phases[4];
    uint64_t zeroed_together; // the blank sums of which each worker zeroes a piece, before any begins
};

static bool remember(wf_work *work, int64_t thread, int64_t value)
{
    struct worker *worker = (struct worker *)work;
    if (!weft_cpu_grow(work, &worker->memory, (worker->remembered_count + 1) * sizeof(struct remembered)))
        return false;
    ((struct remembered *)worker->memory.bytes)[worker->remembered_count++] = (struct remembered){thread, value};
    return true;
}

// Sorts the workers' values by thread, by counting. Each thread's stay in order.
static wf_status gather_memory(wf_context *context, const struct launch_call *call, const struct worker *workers,
                               int count)
{
    size_t threads = (size_t)call->launch->threads, total = 0;
    for (int w = 0; w < count; w++)
        total += workers[w].remembered_count;
    int64_t *start = weft_vector_extend(context, call->memory, (threads + total) * sizeof *start);
    if (!start)
        return WF_ERROR_MEMORY;
    memset(start, 0, threads * sizeof *start);
    for (int w = 0; w < count; w++)
        for (size_t i = 0; i < workers[w].remembered_count; i++)
            start[((const struct remembered *)workers[w].memory.bytes)[i].thread]++;
    for (size_t t = 1; t < threads; t++)
        start[t] += start[t - 1];
    for (int w = 0; w < count; w++) {
        for (size_t i = workers[w].remembered_count; i-- > 0;) {
            struct remembered entry = ((const struct remembered *)workers[w].memory.bytes)[i];
            start[threads + (size_t)--start[entry.thread]] = entry.value;
        }
    }
    return WF_OK;
}

static void start_work(struct worker *worker, const struct launch_call *call, const wf_argument *arguments)
{
    wf_work *work = &worker->work;
    memcpy(work->grid, call->launch->grid, sizeof work->grid);
    work->values = call->launch->values;
    work->arrays = arguments;
    work->territories = worker->territories;
    work->gradients = call->gradients;
    work->filled = call->filled;
    work->remember = call->memory ? remember : NULL;
    work->remembered_start = call->remembered;
    work->remembered = call->remembered ? call->remembered + call->launch->threads : NULL;
    worker->remembered_count = 0;
    worker->has_failed = false;
}

// The whole grid, but for one axis.
static void set_threads(wf_work *work, int axis, struct range slab)
{
    memset(work->begin, 0, sizeof work->begin);
    memcpy(work->end, work->grid, sizeof work->end);
    work->begin[axis] = slab.begin;
    work->end[axis] = slab.end;
    work->fault.site = NULL;
}

// A want of memory comes first, since it hides what later threads would have done.
static bool comes_before(const wf_fault *a, const wf_fault *b)
{
    if (!a->site || !b->site)
        return !a->site;
    for (int g = 0; g < WF_MAX_RANK; g++)
        if (a->thread[g] != b->thread[g])
            return a->thread[g] < b->thread[g];
    return false;
}

static void note_fault(struct worker *worker, const wf_fault *fault)
{
    if (!worker->has_failed || comes_before(fault, &worker->fault))
        worker->fault = *fault;
    worker->has_failed = true;
}

// ---- Sums

static int64_t element_size(const struct launch_call *call, int array)
{
    return (int64_t)call->launch->kernel->arrays[array].dtype->size;
}

static int64_t element_count(const struct launch_call *call, int array)
{
    return call->launch->step.operands[array].array->count;
}

static enum transfer merging(const struct launch_call *call, int array)
{
    wf_usage usage = call->launch->kernel->arrays[array].usage;
    if (call->pass != PASS_FORWARD)
        return TRANSFER_ADD_REAL;
    return usage == WF_USE_ADD ? TRANSFER_ADD : usage == WF_USE_MIN ? TRANSFER_MIN : TRANSFER_MAX;
}

static void zero_sum(const struct launch_call *call, const wf_argument *arguments, int array, struct range elements)
{
    int64_t size = element_size(call, array);
    memset(sum_of(call, &arguments[array]) + elements.begin * size, 0, (size_t)(range_size(elements) * size));
}

// A large one is shared among the threads, however few the launch has.
static void zero_whole_sums(wf_context *context, const struct launch_call *call, uint64_t arrays)
{
    for (; arrays; arrays &= arrays - 1) {
        int k = lowest(arrays);
        int64_t bytes = element_count(call, k) * element_size(call, k);
        if (weft_cpu_transfer_workers(context, bytes) > 1)
            weft_transfer_bytes(context, sum_of(call, &call->arguments[k]), NULL, (struct range){0, bytes});
        else
            zero_sum(call, call->arguments, k, (struct range){0, element_count(call, k)});
    }
}

// Points a worker's sums at private copies, which keep the arrays' alignment. Returns their size, or -1.
static int64_t assign_copies(const struct job *job, int index)
{
    const struct launch_call *call = job->call;
    const struct launch *launch = call->launch;
    struct worker *worker = &job->workers[index];
    int64_t origin[WF_MAX_ARRAYS], used = 0;
    for (uint64_t rest = plan_copies(&job->plan, index); rest; rest &= rest - 1) {
        int k = lowest(rest);
        struct range copied = worker->copied[k] =
            footprint_of(sum_indices(call, job->reach, k), launch->kernel->arrays[k].rank, call->arguments[k].extent,
                         &worker->threads, launch->grid_rank)
                .elements;
        origin[k] = used - copied.begin * element_size(call, k) / POOL_ALIGNMENT * POOL_ALIGNMENT;
        used = (origin[k] + copied.end * element_size(call, k)) / POOL_ALIGNMENT * POOL_ALIGNMENT + POOL_ALIGNMENT;
    }
    if (!weft_cpu_grow(&worker->work, &worker->sums, (size_t)used))
        return -1;
    memcpy(worker->arguments, call->arguments, (size_t)launch->step.operand_count * sizeof *call->arguments);
    for (uint64_t rest = plan_copies(&job->plan, index); rest; rest &= rest - 1) {
        wf_argument *argument = &worker->arguments[lowest(rest)];
        if (call->pass == PASS_FORWARD)
            argument->source = argument->data = worker->sums.bytes + origin[lowest(rest)];
        else
            argument->gradient_sum = worker->sums.bytes + origin[lowest(rest)];
    }
    return used;
}

static void start_worker(const struct job *job, int index)
{
    const struct launch_call *call = job->call;
    struct worker *worker = &job->workers[index];
    start_work(worker, call, plan_copies(&job->plan, index) ? worker->arguments : call->arguments);
    for (uint64_t rest = plan_copies(&job->plan, index); rest; rest &= rest - 1) {
        int k = lowest(rest);
        int64_t size = element_size(call, k), offset = worker->copied[k].begin * size;
        if (merging(call, k) == TRANSFER_MIN || merging(call, k) == TRANSFER_MAX)
            memcpy(worker->arguments[k].data + offset, call->arguments[k].data + offset,
                   (size_t)(range_size(worker->copied[k]) * size));
        else
            zero_sum(call, worker->arguments, k, worker->copied[k]);
    }
}

// Leaves out of the merge the zeros at either end of a worker's copies. Scattered sums mostly stay near their threads,
// and the worker can scan its own cache much faster than another core could read it.
static void trim_copies(const struct job *job, int index)
{
    static const char zeros[TRIMMED_BYTES];
    struct worker *worker = &job->workers[index];
    for (uint64_t rest = plan_copies(&job->plan, index); rest; rest &= rest - 1) {
        int k = lowest(rest);
        struct range *copied = &worker->copied[k];
        const char *copy = sum_of(job->call, &worker->arguments[k]);
        int64_t size = element_size(job->call, k), step = TRIMMED_BYTES / size;
        if (step == 0 || merging(job->call, k) == TRANSFER_MIN || merging(job->call, k) == TRANSFER_MAX)
            continue;
        while (range_size(*copied) > step && memcmp(copy + copied->begin * size, zeros, (size_t)(step * size)) == 0)
            copied->begin += step;
        while (range_size(*copied) > step &&
               memcmp(copy + (copied->end - step) * size, zeros, (size_t)(step * size)) == 0)
            copied->end -= step;
    }
}

// Sums several copies of floats with one rounding. `floats` counts them from the array's start.
static void merge_in_double(const struct job *job, int array, int first_copy, struct range floats)
{
    float *target = (float *)sum_of(job->call, &job->call->arguments[array]);
    int64_t width = element_size(job->call, array) / (int64_t)sizeof(float);
    for (int64_t begin = floats.begin; begin < floats.end; begin += MERGE_CHUNK) {
        struct range chunk = {begin, smaller(begin + MERGE_CHUNK, floats.end)};
        double totals[MERGE_CHUNK] = {0};
        for (int w = first_copy; w < job->plan.workers; w++) {
            const struct worker *worker = &job->workers[w];
            const float *copy = (const float *)sum_of(job->call, &worker->arguments[array]);
            struct range common = range_common(
                chunk, (struct range){worker->copied[array].begin * width, worker->copied[array].end * width});
            for (int64_t i = common.begin; i < common.end; i++)
                totals[i - begin] += copy[i];
        }
        for (int64_t i = chunk.begin; i < chunk.end; i++)
            target[i] = (float)SUM(target[i], totals[i - begin]);
    }
}

static void merge(const struct job *job, int array, int piece, int pieces)
{
    const struct launch_call *call = job->call;
    wf_dtype dtype = call->launch->kernel->arrays[array].dtype;
    int first_copy = job->plan.all_copied & bit(array) ? 0 : 1;
    struct range all = NO_RANGE;
    for (int w = first_copy; w < job->plan.workers; w++)
        all = range_hull(all, job->workers[w].copied[array]);
    // Cut as a launch over the array is, so that each piece stays with the thread that has it in cache.
    struct range part = range_common(all, range_piece(element_count(call, array), piece, pieces));
    int64_t size = (int64_t)dtype->size, width = size / (int64_t)sizeof(float);
    enum transfer transfer = merging(call, array);
    if (job->plan.workers - first_copy > 1 && transfer <= TRANSFER_ADD_REAL &&
        weft_dtype_scalar(dtype) == WF_SCALAR_F32) {
        merge_in_double(job, array, first_copy, (struct range){part.begin * width, part.end * width});
        return;
    }
    for (int w = first_copy; w < job->plan.workers; w++) {
        struct range common = range_common(part, job->workers[w].copied[array]);
        if (!range_is_empty(common))
            weft_cpu_combine(
                transfer, dtype,
                packed_strand(sum_of(call, &call->arguments[array]) + common.begin * size, dtype, range_size(common)),
                packed_strand(sum_of(call, &job->workers[w].arguments[array]) + common.begin * size, dtype,
                              range_size(common)));
    }
}

static void merge_all(const struct job *job, uint64_t arrays, int piece, int pieces)
{
    for (; arrays; arrays &= arrays - 1)
        merge(job, lowest(arrays), piece, pieces);
}

// ---- The launch

static void run_phase(void *state, int index, int position)
{
    const struct job *job = state;
    const struct launch_call *call = job->call;
    enum phase phase = job->phases[position];
    if (phase == PHASE_ZERO) {
        for (uint64_t rest = job->zeroed_together; rest; rest &= rest - 1)
            zero_sum(call, call->arguments, lowest(rest),
                     range_piece(element_count(call, lowest(rest)), index, job->plan.workers));
        return;
    }
    if (phase == PHASE_MERGE) {
        merge_all(job, job->plan.copied & ~call->aliased, index, job->plan.workers);
        return;
    }
    struct worker *worker = &job->workers[index];
    if (phase != PHASE_SECOND_HALF)
        start_worker(job, index);
    struct box threads = weft_plan_threads(&job->plan, call->launch, 2 * index + (phase == PHASE_SECOND_HALF),
                                           2 * index + 2 - (phase == PHASE_FIRST_HALF));
    set_threads(&worker->work, job->plan.axis, threads.axes[job->plan.axis]);
    if (!job->entry(&worker->work))
        note_fault(worker, &worker->work.fault);
    if (phase != PHASE_FIRST_HALF)
        trim_copies(job, index);
}

static wf_status run_divided(wf_context *context, struct launch_call *call, struct job *job)
{
    const struct plan *plan = &job->plan;
    size_t copied_bytes = 0;
    for (int w = 0; w < plan->workers; w++) {
        job->workers[w].threads = weft_plan_threads(plan, call->launch, 2 * w, 2 * w + 2);
        int64_t bytes = plan_copies(&job->plan, w) ? assign_copies(job, w) : 0;
        if (bytes < 0)
            return weft_fail(context, WF_ERROR_MEMORY, "%s: out of memory for the threads' sums",
                             call->launch->kernel->name);
        copied_bytes += (size_t)bytes;
    }
    weft_claim_shares(job->workers, call, plan, job->reach);
    int count = 0;
    bool merges_in_parallel = copied_bytes >= PARALLEL_MERGE_BYTES;
    if (plan->workers > 1)
        job->zeroed_together = call->blank & ~call->filled & ~(merges_in_parallel ? 0 : plan->copied);
    if (job->zeroed_together)
        job->phases[count++] = PHASE_ZERO;
    job->phases[count++] = plan->is_phased ? PHASE_FIRST_HALF : PHASE_WHOLE;
    if (plan->is_phased)
        job->phases[count++] = PHASE_SECOND_HALF;
    if (merges_in_parallel)
        job->phases[count++] = PHASE_MERGE;
    call->has_begun = true;
    zero_whole_sums(context, call, call->blank & ~call->filled & ~job->zeroed_together);
    weft_cpu_parallel(context, plan->workers, count, run_phase, job);
    merge_all(job, merges_in_parallel ? call->aliased : plan->copied, 0, 1);
    for (int w = 1; w < plan->workers; w++)
        if (job->workers[w].has_failed)
            note_fault(&job->workers[0], &job->workers[w].fault);
    return WF_OK;
}

static void run_alone(wf_context *context, struct launch_call *call, struct worker *worker, wf_entry entry)
{
    call->has_begun = true;
    zero_whole_sums(context, call, call->blank & ~call->filled);
    start_work(worker, call, call->arguments);
    weft_claim_all(worker, call);
    set_threads(&worker->work, 0, (struct range){0, call->launch->grid[0]});
    if (!(call->checked || call->journaled ? weft_cpu_run_watched(context, call, worker, entry) : entry(&worker->work)))
        note_fault(worker, &worker->work.fault);
}

// The blank gradients that the adjoint will write whole, so that nothing need zero them.
static uint64_t find_filled(const struct launch_call *call, const wf_cpu_code *code, const struct plan *plan)
{
    uint64_t filled =
        call->pass == PASS_ADJOINT && call->path == WF_PATH_FAST ? call->blank & code->fills & ~plan->copied : 0;
    for (uint64_t rest = filled; rest; rest &= rest - 1) {
        int k = lowest(rest), rank = call->launch->kernel->rank;
        if (element_count(call, k) != call->launch->threads ||
            memcmp(call->arguments[k].extent, call->launch->grid, (size_t)rank * sizeof *call->launch->grid) != 0)
            filled &= ~bit(k);
    }
    return filled;
}

wf_status weft_cpu_launch(wf_context *context, struct launch_call *call)
{
    const wf_kernel *kernel = call->launch->kernel;
    const wf_cpu_code *code = NULL;
    for (int isa = (int)context->isa; isa >= 0 && !code; isa--)
        code = kernel->cpu[isa];
    if (!code)
        return weft_fail(context, WF_ERROR_DEVICE, "%s was not built for %s or any lesser instruction set",
                         kernel->name, wf_instruction_set(context));
    wf_entry entry = call->pass == PASS_FORWARD   ? code->forward[call->path]
                     : call->pass == PASS_ADJOINT ? code->adjoint[call->path]
                                                  : code->count_ties;
    if (!entry)
        return weft_fail(context, WF_ERROR_TAPE, "%s was built without an adjoint", kernel->name);

    wf_reach reach[WF_MAX_ARRAYS];
    struct plan plan = weft_cpu_plan(context, call, code->width, reach);
    call->filled = find_filled(call, code, &plan);
    struct cpu *cpu = context->device_state;
    if (plan.workers > cpu->worker_count)
        TRY(weft_cpu_hire(context, plan.workers));
    if (plan.workers == 1 && !plan.copied)
        run_alone(context, call, cpu->workers, entry);
    else
        TRY(run_divided(
            context, call,
            &(struct job){.call = call, .entry = entry, .plan = plan, .reach = reach, .workers = cpu->workers}));
    if (kernel->traits & WF_KERNEL_PRINTS)
        weft_cpu_print(context, cpu->workers, plan.workers);
    TRY(context->status);
    if (cpu->workers->has_failed)
        return weft_launch_fault(context, call->launch, &cpu->workers->fault);
    return call->memory ? gather_memory(context, call, cpu->workers, plan.workers) : WF_OK;
}
