// A launch on the GPU: the choice of an entry, and the memory that it needs beside its arrays.
//
// The notes of a recorded launch are an array of wf_cuda_memory. In the first, `previous` is the depth of the stack.
#include "gpu.h"

#include <string.h>

#define LEAST_ARENA ((int64_t)256 << 20)
#define LEAST_TEAM_COST 2000
#define LEAST_WIDENED_ROW 1024 // threads for each element

struct scratch {
    void *block;
    size_t bytes;
};

struct job {
    wf_context *context;
    struct launch_call *call;
    const wf_cuda_code *code;
    const wf_cuda_entry *entry;
    const struct function *function;
    wf_cuda_work work;
    wf_argument arguments[WF_MAX_ARRAYS];
    struct scratch scratch[WF_MAX_ARRAYS + 2];
    int scratch_count;
    struct sparse_save saves[WF_MAX_ARRAYS];
    int save_count;
};

static const struct operand *operand_of(const struct job *job, int array)
{
    return &job->call->launch->step.operands[array];
}

static void *take_scratch(struct job *job, size_t bytes)
{
    job->scratch[job->scratch_count] = (struct scratch){weft_gpu_allocate(job->context, bytes), bytes};
    return job->scratch[job->scratch_count++].block;
}

// A batch is compared with earlier ones byte for byte, so nothing is left unset.
static void copy_arguments(struct job *job)
{
    const struct launch_call *call = job->call;
    job->arguments[0] = (wf_argument){0};
    for (int k = 0; k < call->launch->step.operand_count; k++) {
        wf_argument *argument = &job->arguments[k];
        *argument = call->arguments[k];
        if (call->pass == PASS_FORWARD)
            argument->result = argument->gradient = argument->gradient_sum = NULL;
    }
}

static void describe_grid(wf_cuda_work *work, const struct launch *launch)
{
    work->threads = launch->threads;
    work->grid_rank = launch->grid_rank;
    for (int a = 0; a < WF_MAX_RANK; a++) {
        uint64_t extent = (uint64_t)(work->grid[a] = launch->grid[a]);
        if (extent > 1 && extent <= WF_CUDA_MOST_FAST_THREADS) {
            work->shift[a] = 64 - (uint32_t)__builtin_clzll(extent - 1);
            work->reciprocal[a] = (uint32_t)(((((uint64_t)1 << work->shift[a]) - extent) << 32) / extent + 1);
        }
    }
}

static bool may_go_fast(const struct job *job)
{
    const struct launch *launch = job->call->launch;
    if (job->call->aliased || job->work.checked || job->work.journaled || launch->threads > WF_CUDA_MOST_FAST_THREADS ||
        job->context->path == WF_PATH_GENERAL)
        return false;
    for (int a = launch->kernel->rank; a < WF_MAX_RANK; a++)
        if (launch->grid[a] != 1)
            return false;
    for (int k = 0; k < launch->step.operand_count; k++) {
        const wf_argument *argument = &job->arguments[k];
        size_t multiples = launch->kernel->arrays[k].dtype->size | 16;
        if (((uintptr_t)argument->data | (uintptr_t)argument->source | (uintptr_t)argument->gradient |
             (uintptr_t)argument->result) %
            (multiples & -multiples))
            return false;
    }
    return true;
}

static wf_status choose_entry(struct job *job)
{
    enum launch_pass pass = job->call->pass;
    wf_path path = may_go_fast(job) ? WF_PATH_FAST : WF_PATH_GENERAL;
    job->entry = pass == PASS_FORWARD   ? &job->code->forward[path]
                 : pass == PASS_ADJOINT ? &job->code->adjoint[path]
                                        : &job->code->count_ties;
    // A team repeats the work outside its loop, and runs the longer for it unless the loop is most of the work.
    if (pass == PASS_ADJOINT && path == WF_PATH_FAST && job->code->team_adjoint.name &&
        job->call->launch->cost >= LEAST_TEAM_COST)
        job->entry = &job->code->team_adjoint;
    if (!job->entry->name)
        return weft_fail(job->context, WF_ERROR_TAPE, "%s was built without an adjoint",
                         job->call->launch->kernel->name);
    job->function = weft_gpu_function(job->context, job->code->image, job->entry->name);
    return job->function ? WF_OK : job->context->status;
}

// A blank array whose every element has its thread is set by those threads. The others are zeroed first.
static void start_sums(struct job *job)
{
    const struct launch_call *call = job->call;
    bool is_forward = call->pass == PASS_FORWARD;
    for (uint64_t rest = job->entry->held & (is_forward ? UINT64_MAX : call->gradients); rest; rest &= rest - 1) {
        const struct operand *operand = operand_of(job, lowest(rest));
        if (memcmp(job->arguments[lowest(rest)].extent, job->work.grid, sizeof job->work.grid) == 0 &&
            range_contains(is_forward ? operand->write : operand->read, operand->array->range))
            job->work.whole |= bit(lowest(rest));
    }
    job->work.blank = call->blank & job->work.whole;
    for (uint64_t rest = call->blank & ~job->work.whole; rest;) {
        char *targets[MOST_ZEROED + 1] = {0};
        int64_t bytes[MOST_ZEROED];
        for (int k = 0; k < MOST_ZEROED && rest; k++, rest &= rest - 1) {
            targets[k] = is_forward ? job->arguments[lowest(rest)].data : job->arguments[lowest(rest)].gradient_sum;
            bytes[k] = (int64_t)array_bytes(operand_of(job, lowest(rest))->array);
        }
        weft_gpu_zero(job->context, targets, bytes);
    }
}

// ---- Row sums, in double

// The floats that a sum can reach, counted from its array's start.
static struct range floats_of(const struct job *job, int array)
{
    const struct operand *operand = operand_of(job, array);
    struct range bytes = job->call->pass == PASS_FORWARD ? operand->write : operand->read;
    int64_t start = operand->array->layout.offset, size = sizeof(float);
    return (struct range){(bytes.begin - start) / size, (bytes.end - start) / size};
}

static wf_status widen_rows(struct job *job)
{
    const struct launch_call *call = job->call;
    for (uint64_t rest = job->entry->row_sums & (call->pass == PASS_FORWARD ? UINT64_MAX : call->gradients); rest;
         rest &= rest - 1) {
        int k = lowest(rest);
        wf_dtype dtype = operand_of(job, k)->array->layout.dtype;
        struct range floats = floats_of(job, k);
        int64_t bytes = range_size(floats) * (int64_t)sizeof(double), elements = bytes / 2 / (int64_t)dtype->size;
        if (weft_dtype_scalar(dtype) != WF_SCALAR_F32 || elements == 0 ||
            job->work.threads / elements < LEAST_WIDENED_ROW)
            continue;
        char *doubles = take_scratch(job, (size_t)bytes);
        if (!doubles)
            return WF_ERROR_MEMORY;
        weft_gpu_zero(job->context, (char *[]){doubles, NULL}, &bytes);
        job->arguments[k].result = doubles - floats.begin * (int64_t)sizeof(double);
        job->work.widened |= bit(k);
    }
    return WF_OK;
}

static void round_rows(const struct job *job)
{
    for (uint64_t rest = job->work.widened; rest; rest &= rest - 1) {
        const wf_argument *argument = &job->arguments[lowest(rest)];
        struct range floats = floats_of(job, lowest(rest));
        struct layout narrow = weft_packed_layout(WF_F32, WF_SHAPE(range_size(floats)));
        struct layout wide = weft_packed_layout(WF_F64, WF_SHAPE(range_size(floats)));
        narrow.offset = floats.begin * (int64_t)sizeof(float);
        wide.offset = 2 * narrow.offset;
        weft_gpu_evaluate(
            job->context,
            &(struct formula){
                .adds = true,
                .outer = 1,
                .length = range_size(floats),
                .inner = 1,
                .target = {job->call->pass == PASS_FORWARD ? argument->data : argument->gradient_sum, &narrow},
                .first = {(char *)argument->result, &wide},
                .first_repeats = 1});
    }
}

// ---- Watching

static wf_status check_for_races(struct job *job, int array)
{
    const struct operand *operand = operand_of(job, array);
    const struct layout *layout = &operand->array->layout;
    struct range touched = range_hull(operand->read, operand->write);
    int64_t size = (int64_t)layout->dtype->size, bytes = range_size(touched) / size * (int64_t)sizeof(int64_t);
    char *states = take_scratch(job, (size_t)bytes);
    if (!states)
        return WF_ERROR_MEMORY;
    weft_gpu_zero(job->context, (char *[]){states, NULL}, &bytes);
    job->arguments[array].gradient = states - (touched.begin - layout->offset) / size * (int64_t)sizeof(int64_t);
    job->work.checked |= bit(array);
    return WF_OK;
}

// With no bound on the writes, all that they can reach is saved.
static wf_status save_writes(struct job *job, int array)
{
    const struct launch *launch = job->call->launch;
    const struct operand *operand = operand_of(job, array);
    if (!job->code->most_writes) {
        struct layout region = operand->array->layout;
        weft_launch_narrow(&launch->step, array, true, &region);
        return weft_buffer_patch(job->context, operand->array->storage->buffer, &region);
    }
    job->arguments[array].gradient_sum = (char *)weft_gpu_begin_sparse_save(
        job->context, &job->saves[job->save_count++], operand, launch->threads * job->code->most_writes);
    job->work.journaled |= bit(array);
    return job->context->status;
}

// ---- Stacks and notes

static int64_t arena_bytes(const struct job *job, double wanted)
{
    const struct gpu *gpu = gpu_of(job->context);
    int64_t most = (int64_t)gpu->description.memory_bytes / 8;
    if (gpu->options.stack_bytes)
        return (int64_t)gpu->options.stack_bytes;
    return wanted < (double)most ? larger((int64_t)wanted, smaller(LEAST_ARENA, most)) : most;
}

// An operation of the kernel leaves about a byte on the stack at most.
static wf_status take_arena(struct job *job)
{
    int64_t lanes = smaller(job->work.threads, (int64_t)job->function->resident_blocks * WF_CUDA_BLOCK);
    int64_t bytes = arena_bytes(job, (double)lanes * job->call->launch->cost);
    job->work.arena_words = bytes / (int64_t)sizeof *job->work.arena;
    job->work.arena = take_scratch(job, (size_t)bytes);
    return job->work.arena ? WF_OK : WF_ERROR_MEMORY;
}

static void use_notes(struct job *job, wf_cuda_memory *notes)
{
    job->work.depth = notes ? (uint64_t *)&notes->previous : NULL;
    job->work.memory = job->call->launch->kernel->traits & WF_KERNEL_REMEMBERS ? notes : NULL;
}

static bool remembers_without_bound(const struct job *job)
{
    return job->call->memory && (job->call->launch->kernel->traits & WF_KERNEL_REMEMBERS) &&
           !job->code->most_remembered;
}

static wf_status begin_notes(struct job *job)
{
    wf_cuda_work *work = &job->work;
    if (!(job->call->launch->kernel->traits & WF_KERNEL_REMEMBERS) && !job->code->adjoint[WF_PATH_GENERAL].has_stack)
        return WF_OK;
    bool is_unbounded = remembers_without_bound(job);
    work->memory_capacity = 1 + (is_unbounded ? work->threads + arena_bytes(job, 0) / (int64_t)sizeof *work->memory
                                              : work->threads * job->code->most_remembered);
    size_t bytes = (size_t)work->memory_capacity * sizeof *work->memory;
    wf_cuda_memory *notes =
        is_unbounded ? take_scratch(job, bytes) : weft_notes_extend(job->context, job->call->memory, bytes);
    if (!notes)
        return WF_ERROR_MEMORY;
    use_notes(job, notes);
    int64_t heads = (1 + (work->memory ? work->threads : 0)) * (int64_t)sizeof *notes;
    weft_gpu_zero(job->context, (char *[]){(char *)notes, NULL}, &heads);
    return WF_OK;
}

// Only the GPU knows how many values there are, so this waits for it.
static wf_status keep_used_notes(struct job *job)
{
    wf_context *context = job->context;
    int64_t further = 0;
    weft_gpu_wait(context);
    TRY(context->status);
    TRY(weft_gpu_copy(context, &further, &job->work.memory->value, sizeof further, true));
    int64_t bytes = (1 + job->work.threads + further) * (int64_t)sizeof *job->work.memory;
    char *notes = weft_notes_extend(context, job->call->memory, (size_t)bytes);
    if (notes)
        weft_transfer_bytes(context, notes, (const char *)job->work.memory, (struct range){0, bytes});
    return context->status;
}

// ---- The launch

static wf_status choose_printers(struct job *job)
{
    const struct inspection *inspection = &job->context->inspection;
    job->work.line_stamp = inspection->is_silent ? 0 : ++gpu_of(job->context)->printing_launches;
    if (inspection->is_silent || !inspection->limits_printing)
        return WF_OK;
    char *printers = take_scratch(job, sizeof inspection->printers);
    if (printers)
        weft_transfer_bytes(job->context, printers, (const char *)&inspection->printers,
                            (struct range){0, sizeof inspection->printers});
    job->work.printers = (const wf_printers *)printers;
    return job->context->status;
}

// A small grid takes small blocks, to reach more multiprocessors.
static int block_size(const struct job *job, int64_t lanes)
{
    int block = WF_CUDA_BLOCK;
    while (block > WF_CUDA_WARP && lanes < (int64_t)block * gpu_of(job->context)->description.multiprocessors)
        block /= 2;
    return block;
}

static wf_status run(struct job *job)
{
    struct launch_call *call = job->call;
    const wf_kernel *kernel = call->launch->kernel;
    for (uint64_t rest = call->checked; rest; rest &= rest - 1)
        TRY(check_for_races(job, lowest(rest)));
    for (uint64_t rest = call->journaled; rest; rest &= rest - 1)
        TRY(save_writes(job, lowest(rest)));
    if (kernel->traits & WF_KERNEL_PRINTS)
        TRY(choose_printers(job));
    TRY(choose_entry(job));
    use_notes(job, (wf_cuda_memory *)call->remembered);
    if (call->memory)
        TRY(begin_notes(job));
    if (job->entry->has_stack)
        TRY(take_arena(job));
    TRY(widen_rows(job));
    call->has_begun = true;
    start_sums(job);
    struct parameter parameters[] = {
        {&job->work, sizeof job->work},
        {job->arguments, (size_t)larger(kernel->array_count, 1) * sizeof *job->arguments},
        {kernel->values_size ? call->launch->values : "", kernel->values_size ? kernel->values_size : 1}};
    int64_t lanes = job->work.threads * (job->entry == &job->code->team_adjoint ? WF_CUDA_TEAM : 1);
    bool is_resident = job->entry->has_totals || job->entry->has_stack;
    TRY(weft_gpu_run(job->context, job->function, lanes, block_size(job, lanes),
                     is_resident ? job->function->resident_blocks : 0, parameters));
    round_rows(job);
    return remembers_without_bound(job) ? keep_used_notes(job) : job->context->status;
}

wf_status weft_gpu_launch(wf_context *context, struct launch_call *call)
{
    struct gpu *gpu = gpu_of(context);
    const wf_kernel *kernel = call->launch->kernel;
    if (!kernel->cuda || kernel->cuda->refusal)
        return weft_fail(context, WF_ERROR_DEVICE, "%s:%d: %s cannot run on a GPU: %s", kernel->file, kernel->line,
                         kernel->name, kernel->cuda ? kernel->cuda->refusal : "it was built without CUDA code");
    struct job job;
    job.context = context;
    job.call = call;
    job.code = kernel->cuda;
    job.scratch_count = job.save_count = 0;
    memset(&job.work, 0, sizeof job.work);
    job.work.status = gpu->status;
    job.work.alert = gpu->alert;
    job.work.stamp = gpu->is_batching && !gpu->is_interrupted ? BATCHED | gpu->batched_launches++ : context->clock;
    job.work.gradients = call->gradients;
    job.work.kernel = kernel;
    job.work.sites = job.code->sites;
    describe_grid(&job.work, call->launch);
    copy_arguments(&job);
    wf_status status = run(&job);
    while (job.save_count > 0)
        weft_gpu_end_sparse_save(context, &job.saves[--job.save_count]);
    for (int k = 0; k < job.scratch_count; k++)
        weft_gpu_free(context, job.scratch[k].block, job.scratch[k].bytes);
    return status;
}
