// The CPU's threads and instruction sets, and its table.
#include "cpu/cpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const char *const isa_names[WF_ISA_COUNT] = {"baseline", "avx2", "avx512"};

static wf_isa best_isa(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    // Every CPU with these three has F16C too.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return WF_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw"))
        return WF_ISA_AVX2;
    return WF_ISA_AVX512;
#else
    return WF_ISA_BASELINE;
#endif
}

static wf_status choose_isa(wf_context *context)
{
    const char *wanted = getenv("WEFT_ISA");
    context->isa = best_isa();
    if (!wanted || !*wanted)
        return WF_OK;
    for (int isa = 0; isa < WF_ISA_COUNT; isa++) {
        if (strcmp(wanted, isa_names[isa]) != 0)
            continue;
        if (isa > (int)context->isa)
            return weft_fail(context, WF_ERROR_DEVICE, "WEFT_ISA asks for %s, which this CPU lacks", wanted);
        context->isa = (wf_isa)isa;
        return WF_OK;
    }
    return weft_fail(context, WF_ERROR_DEVICE, "WEFT_ISA is '%s', but must be baseline, avx2 or avx512", wanted);
}

static wf_status choose_path(wf_context *context)
{
    const char *wanted = getenv("WEFT_PATH");
    if (wanted && strcmp(wanted, "general") == 0)
        context->path = WF_PATH_GENERAL;
    else if (wanted && *wanted && strcmp(wanted, "fast") != 0)
        return weft_fail(context, WF_ERROR_DEVICE, "WEFT_PATH is '%s', but must be fast or general", wanted);
    return WF_OK;
}

const char *wf_instruction_set(const wf_context *context)
{
    return isa_names[context ? context->isa : WF_ISA_BASELINE];
}

wf_status wf_set_threads(wf_context *context, int threads)
{
    TRY(context_status(context));
    if (threads < 0 || threads > WF_MAX_THREADS)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_set_threads: %d is not from 0 to %d", threads, WF_MAX_THREADS);
    context->threads = threads ? threads : (int)smaller(omp_get_max_threads(), WF_MAX_THREADS);
    return WF_OK;
}

int wf_threads(const wf_context *context)
{
    return context ? context->threads : 0;
}

static wf_status open_cpu(wf_context *context)
{
    TRY(choose_isa(context));
    TRY(choose_path(context));
    TRY(wf_set_threads(context, 0));
    struct cpu *cpu = context->device_state = weft_allocate(context, sizeof *cpu);
    if (!cpu)
        return WF_ERROR_MEMORY;
    *cpu = (struct cpu){0};
    return WF_OK;
}

static void close_cpu(wf_context *context)
{
    struct cpu *cpu = context->device_state;
    for (int w = 0; w < cpu->worker_count; w++) {
        struct worker *worker = &cpu->workers[w];
        free(worker->work.locals.bytes);
        free(worker->work.stack.bytes);
        free(worker->work.journal.bytes);
        free(worker->sums.bytes);
        free(worker->memory.bytes);
        free(worker->printed.bytes);
    }
    weft_free(context, cpu->workers, (size_t)cpu->worker_count * sizeof *cpu->workers);
    weft_free(context, cpu, sizeof *cpu);
}

bool weft_cpu_grow(wf_work *work, wf_scratch *scratch, size_t bytes)
{
    (void)work;
    if (bytes <= scratch->capacity)
        return true;
    size_t capacity = bytes > 2 * scratch->capacity ? bytes : 2 * scratch->capacity;
    char *grown = weft_system_allocate(capacity);
    if (!grown)
        return false;
    if (scratch->bytes)
        memcpy(grown, scratch->bytes, scratch->capacity);
    free(scratch->bytes);
    *scratch = (wf_scratch){grown, capacity};
    return true;
}

wf_status weft_cpu_hire(wf_context *context, int count)
{
    struct cpu *cpu = context->device_state;
    struct worker *workers = weft_allocate(context, (size_t)count * sizeof *workers);
    if (!workers)
        return WF_ERROR_MEMORY;
    for (int w = 0; w < count; w++)
        workers[w] = w < cpu->worker_count
                         ? cpu->workers[w]
                         : (struct worker){.work = {.grow = weft_cpu_grow, .print = weft_cpu_keep_line},
                                           .inspection = &context->inspection};
    weft_free(context, cpu->workers, (size_t)cpu->worker_count * sizeof *workers);
    cpu->workers = workers;
    cpu->worker_count = count;
    return WF_OK;
}

// ---- The search for NaN

struct search {
    struct place place;
    int workers;
    bool found[WF_MAX_THREADS];
};

static bool run_lacks_nan(void *state, struct run run, struct run same)
{
    (void)same;
    const struct place *place = state;
    return !weft_cpu_has_nan(place->layout->dtype, (struct strand){place->bytes + run.offset, run.axis});
}

static void search_piece(void *state, int worker, int phase)
{
    (void)phase;
    struct search *search = state;
    const struct layout *layout = search->place.layout;
    struct range piece = range_piece(weft_layout_count(layout), worker, search->workers);
    search->found[worker] = !weft_traverse(layout, layout, piece, run_lacks_nan, &search->place);
}

static bool finds_nan(wf_context *context, struct place place)
{
    struct search search;
    search.place = place;
    search.workers =
        weft_cpu_transfer_workers(context, weft_layout_count(place.layout) * (int64_t)place.layout->dtype->size);
    weft_cpu_parallel(context, search.workers, 1, search_piece, &search);
    return memchr(search.found, true, (size_t)search.workers) != NULL;
}

// ---- Hand-written steps

struct shared_call {
    wf_step_function function;
    const wf_call *whole;
    int workers;
    bool succeeded[WF_MAX_THREADS];
};

static void call_piece(void *state, int worker, int phase)
{
    (void)phase;
    struct shared_call *shared = state;
    wf_call call = *shared->whole;
    struct range piece = range_piece(call.end, worker, shared->workers);
    call.begin = piece.begin;
    call.end = piece.end;
    shared->succeeded[worker] = shared->function(&call);
}

static wf_status call_step(wf_context *context, const wf_step *step, bool is_adjoint, const wf_call *call)
{
    struct shared_call shared = {.function = is_adjoint ? step->adjoint : step->forward, .whole = call};
    shared.workers = step->is_parallel ? (int)smaller(call->end, context->threads) : 1;
    weft_cpu_parallel(context, shared.workers, 1, call_piece, &shared);
    return memchr(shared.succeeded, false, (size_t)shared.workers) ? WF_ERROR_KERNEL : WF_OK;
}

const struct device weft_cpu_device = {.open = open_cpu,
                                       .close = close_cpu,
                                       .transfer = weft_cpu_transfer,
                                       .evaluate = weft_cpu_evaluate,
                                       .call = call_step,
                                       .finds_nan = finds_nan,
                                       .share_ties = weft_cpu_share_ties,
                                       .launch = weft_cpu_launch};
