// What fixture.h declares.
#include "fixture.h"

#include <weft/cuda.h>

wf_context *ctx;

int open_context(void **state)
{
    (void)state;
    static wf_context *keeper; // a GPU is slow to start again after its last context
    if (on_gpu() && !keeper)
        keeper = wf_context_create(NULL);
    ctx = wf_context_create(NULL);
    wf_set_error_handler(ctx, NULL, NULL);
    return wf_sync(ctx) != WF_OK;
}

bool on_gpu(void)
{
    const char *device = getenv("WEFT_DEVICE");
    return device && strncmp(device, "cuda", strlen("cuda")) == 0;
}

void skip_if_gpu_lacks(int64_t bytes)
{
    wf_cuda_device gpu;
    if (on_gpu() && wf_cuda_devices(&gpu, 1) && gpu.memory_bytes < (size_t)bytes)
        skip();
}

int close_context(void **state)
{
    (void)state;
    bool has_error = wf_sync(ctx) != WF_OK;
    if (has_error)
        print_error("%s\n", wf_error(ctx));
    wf_context_destroy(ctx);
    return has_error;
}

wf_array *zeros(int64_t count)
{
    return wf_zeros(ctx, WF_F64, WF_SHAPE(count));
}

wf_array *filled(wf_shape shape, double value)
{
    wf_array *array = wf_zeros(ctx, WF_F64, shape);
    wf_fill(array, &value);
    return array;
}

wf_array *marked(wf_array *array)
{
    wf_require_grad(array);
    return array;
}

wf_array *flat(wf_array *array)
{
    return wf_reshape(array, WF_SHAPE(wf_array_count(array)));
}

wf_array *dot_of(wf_array *a, wf_array *b)
{
    wf_array *total = zeros(1);
    dot(ctx, wf_array_shape(a), a, b, total);
    return total;
}

wf_array *sum_of(wf_array *array)
{
    wf_array *ones = filled(wf_array_shape(array), 1), *total = dot_of(array, ones);
    wf_release(ones);
    return total;
}

void check_values(wf_array *array, const double *expected, int64_t count, const char *file, int line)
{
    check_error(WF_OK, "", file, line);
    double *found = malloc((size_t)count * sizeof *found);
    wf_peek(array, found, (size_t)count * sizeof *found);
    int64_t i = 0;
    while (i < count && fabs(found[i] - expected[i]) <= 1e-11 * (1 + fabs(expected[i])))
        i++;
    if (i < count)
        print_error("element %lld is %.17g, not %.17g. %s\n", (long long)i, found[i], expected[i], wf_error(ctx));
    free(found);
    if (i < count)
        _fail(file, line);
}

void check_error(wf_status status, const char *words, const char *file, int line)
{
    if (wf_sync(ctx) != status || !strstr(wf_error(ctx), words)) {
        print_error("wanted status %d with '%s', but got %d: '%s'\n", status, words, wf_sync(ctx), wf_error(ctx));
        _fail(file, line);
    }
    wf_clear_error(ctx);
}

int random_below(uint64_t *seed, int bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)bound);
}
