// Times each array op on SIDE x SIDE floats, and prints its name and its best time in seconds.
#include "../../src/core/clock.h"
#include "kernels.wf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arrays {
    wf_context *context;
    wf_shape grid;
    size_t bytes;
    char *host_target, *host_source;
    wf_array *target, *source, *strided, *indexed, *square_target, *square, *transposed, *total, *row;
};

// Through these, the compiler cannot drop the calls.
static void *(*const volatile set_memory)(void *, int, size_t) = memset;
static void *(*const volatile copy_memory)(void *, const void *, size_t) = memcpy;

#define EACH_CASE(X)                                                           \
    X(memset, set_memory(a->host_target, 1, a->bytes))                         \
    X(memcpy, copy_memory(a->host_target, a->host_source, a->bytes))           \
    X(fill, wf_fill(a->target, &(float){1.5F}))                                \
    X(copy, wf_copy(a->target, a->source))                                     \
    X(strided_copy, wf_copy(a->target, a->strided))                            \
    X(transposed_copy, wf_copy(a->square_target, a->transposed))               \
    X(indexed_copy, wf_copy(a->target, a->indexed))                            \
    X(sum, wf_sum(a->total, a->source, WF_ALL_AXES))                           \
    X(strided_sum, wf_sum(a->total, a->strided, WF_ALL_AXES))                  \
    X(column_sums, wf_sum(a->row, a->square, 0))                               \
    X(row_sums, wf_sum(a->row, a->square, 1))                                  \
    X(inner, wf_inner(a->total, a->source, a->target, WF_ALL_AXES))            \
    X(scan, wf_inclusive_scan(a->target, a->source, 0))                        \
    X(light_kernel, scale(a->context, a->grid, a->source, a->target))          \
    X(light_kernel_strided, scale(a->context, a->grid, a->strided, a->target)) \
    X(heavy_kernel, damp(a->context, a->grid, a->source, a->target))           \
    X(heavy_kernel_strided, damp(a->context, a->grid, a->strided, a->target))

#define DEFINE_CASE(name, call)                    \
    static void run_##name(const struct arrays *a) \
    {                                              \
        call;                                      \
    }
EACH_CASE(DEFINE_CASE)

// The best of the batches that fit in 0.3 s. A batch goes through at least 4 MB.
static double best_time(void (*run)(const struct arrays *), const struct arrays *arrays)
{
    size_t batch = ((size_t)4 << 20) / arrays->bytes + 1;
    double best = INFINITY, end = seconds_now() + 0.3;
    for (int round = 0; round < 3 || seconds_now() < end; round++) {
        double start = seconds_now();
        for (size_t i = 0; i < batch; i++)
            run(arrays);
        wf_sync(arrays->context);
        best = fmin(best, (seconds_now() - start) / (double)batch);
    }
    return best;
}

static wf_array *shuffled_indices(wf_context *context, int count)
{
    int *indices = calloc((size_t)count, sizeof *indices);
    uint64_t state = 1;
    for (int i = 0; indices && i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        int other = (int)((state >> 33) % (uint64_t)(i + 1));
        indices[i] = indices[other];
        indices[other] = i;
    }
    wf_array *array = wf_from_host(context, WF_I32, WF_SHAPE(count), indices);
    free(indices);
    return array;
}

static wf_array *halves(wf_context *context, int64_t count)
{
    wf_array *array = wf_zeros(context, WF_F32, WF_SHAPE(count));
    wf_fill_scalar(array, 0.5);
    return array;
}

int main(int argc, char **argv)
{
    int64_t side = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (side < 1 || side > 32768) {
        fputs("usage: time_ops SIDE, from 1 to 32768\n", stderr);
        return 2;
    }
    wf_context *context = wf_context_create("cpu");
    int64_t count = side * side;
    struct arrays a = {.context = context, .grid = WF_SHAPE(count), .bytes = (size_t)count * sizeof(float)};
    a.host_target = wf_map(halves(context, count));
    a.host_source = wf_map(halves(context, count));
    a.target = halves(context, count);
    a.source = halves(context, count);
    a.strided = wf_slice(halves(context, 2 * count), 0, 0, 2 * count, 2);
    a.indexed = wf_indexed(a.source, 0, shuffled_indices(context, (int)count));
    a.square_target = wf_reshape(a.target, WF_SHAPE(side, side));
    a.square = wf_reshape(a.source, WF_SHAPE(side, side));
    a.transposed = wf_transposed(a.square, 0, 1);
    a.total = halves(context, 1);
    a.row = halves(context, side);
#define TIME_CASE(name, call)      \
    if (wf_sync(context) == WF_OK) \
        printf("%s %g\n", #name, best_time(run_##name, &a));
    EACH_CASE(TIME_CASE)
    wf_status status = wf_sync(context);
    wf_context_destroy(context);
    return status != WF_OK;
}
