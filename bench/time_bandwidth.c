// Times fills, copies and an elementwise adjoint on a GPU, beside the driver's own copy within device memory.
#include "../src/core/clock.h"
#include "bandwidth.wf.h"

#include <driver.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/cuda.h>

enum { COUNT = 3 << 25, ROW = 4096, CHAIN = 20, REPEATS = 20 };

static wf_context *ctx;
static wf_array *x, *y, *vectors, *pitched, *loss;
static wf_tape *tape;
static struct driver driver;
static CUdeviceptr plain;

static void driver_copy(void)
{
    driver.MemcpyAsync(plain, plain + COUNT * sizeof(float), COUNT * sizeof(float), wf_cuda_stream(ctx));
}

static void fill(void)
{
    wf_fill(y, &(float){0.3F});
}

static void fill_vectors(void)
{
    wf_fill(vectors, (float[]){0.1F, 0.2F, 0.3F});
}

static void fill_pitched(void)
{
    wf_fill(pitched, &(float){0.3F});
}

static void copy(void)
{
    wf_copy(y, x);
}

static void forward(void)
{
    shrink(ctx, WF_SHAPE(COUNT), x, y);
}

static void backward(void)
{
    wf_backward(tape, loss);
}

// `words` is how many of COUNT floats it must read and write. Returns bytes a second.
static double measure(const char *name, void (*work)(void), double words, double ceiling)
{
    work();
    work();
    double start = seconds_now();
    for (int k = 0; k < REPEATS; k++)
        work();
    double rate = words * COUNT * sizeof(float) * REPEATS / (seconds_now() - start);
    printf("%-22s %6.0f GB/s %5.0f%%\n", name, rate / 1e9, 100 * rate / (ceiling > 0 ? ceiling : rate));
    return rate;
}

// Each adjoint reads a value and a gradient, and writes a gradient: it also clears the one that it read.
static void record_chain(void)
{
    wf_require_grad(x);
    tape = wf_tape_begin(ctx, NULL);
    wf_array *last = x;
    for (int k = 0; k < CHAIN; k++) {
        wf_array *next = wf_zeros(ctx, WF_F32, WF_SHAPE(COUNT));
        shrink(ctx, WF_SHAPE(COUNT), last, next);
        last = next;
    }
    loss = wf_select(last, 0, 0);
    wf_tape_end(tape);
}

int main(void)
{
    ctx = wf_context_create("cuda");
    CUcontext primary = NULL;
    if (wf_sync(ctx) != WF_OK || weft_driver_load(&driver) || driver.DevicePrimaryCtxRetain(&primary, 0) ||
        driver.CtxPushCurrent(primary) || driver.MemAlloc(&plain, 2 * sizeof(float) * COUNT))
        return EXIT_FAILURE;
    x = wf_zeros(ctx, WF_F32, WF_SHAPE(COUNT));
    y = wf_zeros(ctx, WF_F32, WF_SHAPE(COUNT));
    vectors = wf_zeros(ctx, WF_VEC3, WF_SHAPE(COUNT / 3));
    pitched = wf_slice(wf_zeros(ctx, WF_F32, WF_SHAPE(COUNT / ROW, ROW + 128)), 1, 0, ROW, 1);
    scramble(ctx, WF_SHAPE(COUNT), x);

    double ceiling = measure("the driver's copy", driver_copy, 2, 0);
    measure("fill", fill, 1, ceiling);
    measure("fill of vectors", fill_vectors, 1, ceiling);
    measure("pitched fill", fill_pitched, 1, ceiling);
    measure("copy", copy, 2, ceiling);
    measure("elementwise kernel", forward, 2, ceiling);
    record_chain();
    measure("elementwise adjoint", backward, 4 * CHAIN, ceiling);
    bool has_worked = wf_sync(ctx) == WF_OK;
    wf_context_destroy(ctx);
    return has_worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
