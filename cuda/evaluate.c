// Formulas on the GPU. Long lines are cut into pieces, whose folds are then folded in turn.
#include "gpu.h"

#include "core/descent.h"
#include "formula.image.h"
#include <string.h>

#define BUSY_THREADS ((int64_t)1 << 19) // enough for any GPU, and fixed, so that all give the same bits
#define LEAST_TERMS 16                  // that are worth a thread

static wf_status describe(wf_context *context, struct sequence *sequence, struct place place, int repeats)
{
    wf_dtype dtype = place.layout->dtype;
    int size = (int)wf_scalar_size(dtype->scalar);
    struct move move;
    if (weft_layout_count(place.layout) > 0 && weft_gpu_is_on_host(context, place))
        return weft_fail(context, WF_ERROR_DEVICE, "a GPU cannot compute on the host's memory");
    if (!weft_gpu_describe(context, &move, place, place, dtype->size, size, size))
        return WF_ERROR_MEMORY;
    *sequence = (struct sequence){move.walk, move.target, (int)dtype->scalar, repeats};
    return WF_OK;
}

static wf_status run(wf_context *context, const char *name, const struct folding *job)
{
    int64_t threads = job->outer * job->inner * (job->fold == FOLD_NONE ? job->length : job->pieces);
    return weft_gpu_run_own(context, wf_cuda_image, name, threads * (job->by_blocks ? WF_CUDA_BLOCK : 1), job,
                            sizeof *job);
}

static void cut(struct folding *job)
{
    job->by_blocks = job->inner < WF_CUDA_WARP && job->length >= WF_CUDA_BLOCK / 2;
    int64_t team = job->by_blocks ? WF_CUDA_BLOCK : 1;
    int64_t pieces =
        larger(1, smaller(job->length / (LEAST_TERMS * team), BUSY_THREADS / team / (job->outer * job->inner)));
    job->piece_length = larger(1, (job->length + pieces * team - 1) / (pieces * team)) * team;
    job->pieces = larger(1, (job->length + job->piece_length - 1) / job->piece_length);
}

static struct sequence sequence_of(const struct folding *job, int64_t *values, int64_t count)
{
    return (struct sequence){{count, 1, {count}},
                             {(char *)values, {sizeof *values}, {NULL}},
                             job->is_real ? WF_SCALAR_F64 : WF_SCALAR_I64,
                             1};
}

static wf_status fold(wf_context *context, struct folding *job)
{
    bool is_scan = job->fold >= FOLD_INCLUSIVE_SCAN;
    cut(job);
    if (job->pieces == 1)
        return run(context, is_scan ? "weft_scan" : "weft_reduce", job);
    int64_t count = job->outer * job->pieces * job->inner;
    int64_t *partial = weft_gpu_allocate(context, 2 * (size_t)count * sizeof *partial);
    if (!partial)
        return WF_ERROR_MEMORY;
    struct folding pieces, rest;
    memcpy(&pieces, job, sizeof *job);
    memcpy(&rest, job, sizeof *job);
    pieces.partial = partial;
    rest.first = sequence_of(job, partial, count);
    rest.term = TERM_FIRST;
    rest.length = job->pieces;
    if (is_scan) {
        pieces.fold = FOLD_SUM;
        job->partial = partial + count;
        rest.target = sequence_of(job, job->partial, count);
        rest.fold = FOLD_EXCLUSIVE_SCAN;
        rest.adds = false;
    }
    if (run(context, "weft_reduce", &pieces) == WF_OK && fold(context, &rest) == WF_OK && is_scan)
        run(context, "weft_scan", job);
    weft_gpu_free(context, partial, 2 * (size_t)count * sizeof *partial);
    return context->status;
}

wf_status weft_gpu_evaluate(wf_context *context, const struct formula *formula)
{
    struct folding job;
    memset(&job, 0, sizeof job);
    TRY(describe(context, &job.target, formula->target, 1));
    TRY(describe(context, &job.first, formula->first, formula->first_repeats));
    if (formula->term != TERM_FIRST && formula->second.layout)
        TRY(describe(context, &job.second, formula->second, formula->second_repeats));
    job.outer = formula->outer;
    job.length = formula->length;
    job.inner = formula->inner;
    job.constant = formula->constant;
    job.term = (int)formula->term;
    job.fold = (int)formula->fold;
    job.adds = formula->adds;
    job.is_real = scalar_is_real(job.first.scalar) || scalar_is_real(job.second.scalar);
    job.is_unsigned = !job.is_real && job.first.scalar == WF_SCALAR_U64;
    return formula->fold == FOLD_NONE ? run(context, "weft_map", &job) : fold(context, &job);
}

void weft_gpu_descend(wf_context *context, const struct descent *descent)
{
    weft_gpu_run_own(context, wf_cuda_image, "weft_descend", descent->count * descent->width, descent, sizeof *descent);
}
