// What is particular to the CUDA device. Without WEFT_DEVICE=cuda, only what must work without a GPU is tested.
#include "capture.h"
#include "device.wf.h"
#include "own_step.image.h"
#include "stand_in.h"
#include "testing.h"

#include <dlfcn.h>
#include <driver.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/cuda.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define ON_GPU(name) cmocka_unit_test_setup_teardown(name, open_gpu, close_gpu)

enum { N = 1000 };

static wf_context *ctx;
static struct driver driver;
static const struct stand_in_counts *counts; // NULL on a real GPU

static int open_gpu(void **state)
{
    (void)state;
    ctx = wf_context_create("cuda:0");
    wf_set_error_handler(ctx, NULL, NULL);
    return wf_sync(ctx) != WF_OK;
}

static void expect(wf_status status, const char *words)
{
    if (wf_sync(ctx) != status || !strstr(wf_error(ctx), words))
        fail_msg("wanted status %d with '%s', but got %d: '%s'", status, words, wf_sync(ctx), wf_error(ctx));
    wf_clear_error(ctx);
}

static int close_gpu(void **state)
{
    (void)state;
    expect(WF_OK, "");
    wf_context_destroy(ctx);
    return 0;
}

static wf_array *filled(wf_dtype dtype, int64_t count, const void *element)
{
    wf_array *array = wf_zeros(ctx, dtype, WF_SHAPE(count));
    wf_fill(array, element);
    return array;
}

#define FLOATS(count, value) filled(WF_F32, count, &(float){value})

static float float_at(wf_array *array, int64_t index)
{
    float value = NAN;
    wf_array *one = wf_select(array, 0, index);
    wf_peek(one, &value, sizeof value);
    wf_release(one);
    expect(WF_OK, "");
    return value;
}

// The sum of the squares of x, set afresh.
static wf_tape *record_squares(wf_array *x, wf_array *loss)
{
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *squares = wf_zeros(ctx, WF_F32, wf_array_shape(x));
    wf_zero(loss);
    square(ctx, wf_array_shape(x), x, squares);
    total(ctx, wf_array_shape(x), squares, loss);
    wf_release(squares);
    wf_tape_end(tape);
    return tape;
}

TEST(a_gpu_that_is_not_there_is_a_clear_error)
{
    char absent[32];
    snprintf(absent, sizeof absent, "cuda:%d", wf_cuda_devices(NULL, 0));
    const char *const cases[][2] = {
        {absent, "is not available"}, {"cuda:", "is unknown"}, {"cuda:-1", "is unknown"}, {"cudax", "is unknown"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        ctx = wf_context_create(cases[k][0]);
        expect(WF_ERROR_DEVICE, cases[k][1]);
        assert_null(wf_zeros(ctx, WF_F32, WF_SHAPE(1)));
        wf_context_destroy(ctx);
    }
    ctx = wf_context_create("cpu");
    wf_set_error_handler(ctx, NULL, NULL);
    wf_array *x = FLOATS(1, 3), *loss = FLOATS(1, 0);
    wf_tape *tape = record_squares(x, loss);
    wf_context_move(ctx, absent);
    expect(WF_ERROR_DEVICE, "is not available");
    assert_null(wf_cuda_zeros(ctx, WF_CUDA_PINNED, WF_F32, WF_SHAPE(1)));
    expect(WF_ERROR_DEVICE, "not on a GPU");
    wf_backward(tape, loss);
    assert_true(float_at(wf_grad(x), 0) == 6);
    wf_context_destroy(ctx);
}

TEST(the_list_describes_each_gpu)
{
    wf_cuda_device device;
    assert_true(wf_cuda_devices(&device, 1) >= 1);
    printf("%s, sm_%d, %zu MiB, %s, %s, pools %d\n", device.name, device.architecture, device.memory_bytes >> 20U,
           device.uuid, device.pci_address, device.has_memory_pools);
    assert_true(device.architecture >= 75 && device.memory_bytes > 0 && device.multiprocessors > 0 && *device.name);
    assert_true(strlen(device.uuid) == 40 && device.uuid[12] == '-' && device.uuid[27] == '-' &&
                strchr(device.pci_address, '.'));
}

TEST(a_million_tenths_make_a_hundred_thousand)
{
    wf_array *sum = FLOATS(1, 0);
    total(ctx, WF_SHAPE(1000000), FLOATS(1000000, 0.1F), sum);
    assert_true(float_at(sum, 0) == 100000);
}

TEST(any_grid_runs_on_any_number_of_blocks)
{
    static int found[7 * 33 * 13];
    for (int most = 0; most < 3; most++) {
        wf_array *y = wf_zeros(ctx, WF_I32, WF_SHAPE(7, 33, 13));
        wf_cuda_set_options(ctx, &(wf_cuda_options){.max_blocks = most});
        number(ctx, wf_array_shape(y), 7, 33, 13, y);
        assert_true(!counts || !most || counts->last_blocks == (unsigned)most);
        wf_read(y, found, sizeof found);
        for (int k = 0; k < 7 * 33 * 13; k++)
            assert_int_equal(found[k], k);
    }
}

TEST(fills_of_any_size_take_one_pass)
{
    static const wf_type bytes[] = {{"three", 3, WF_SCALAR_U8, 1, 3, 0, NULL},
                                    {"twelve", 12, WF_SCALAR_U32, 1, 3, 0, NULL},
                                    {"large", 301, WF_SCALAR_U8, 1, 301, 0, NULL}};
    static char element[301], found[9 * 7 * 301];
    for (int k = 0; k < 301; k++)
        element[k] = (char)(k % 100 + 1);
    for (int k = 0; k < 6; k++) {
        size_t size = bytes[k / 2].size;
        int width = k % 2 ? 5 : 7;
        wf_array *array = wf_zeros(ctx, &bytes[k / 2], WF_SHAPE(9, 7));
        wf_read(array, found, size * 9 * 7);
        int before = counts ? counts->launches : 0;
        wf_fill(wf_slice(array, 1, 0, width, 1), element);
        assert_true(!counts || counts->launches == before + 1);
        wf_read(array, found, size * 9 * 7);
        for (size_t at = 0; at < size * 9 * 7; at++)
            assert_int_equal(found[at], (int)(at / size % 7) < width ? element[at % size] : 0);
    }
}

TEST(contended_scatters_lose_nothing)
{
    static int bins[N];
    float sums[7][3], expected[7] = {0};
    for (int k = 0; k < N; k++)
        expected[bins[k] = k < N / 2 ? k * k / 3000 % 7 : k % 7]++;
    wf_array *found = wf_zeros(ctx, WF_VEC3, WF_SHAPE(7)), *halves = wf_zeros(ctx, WF_F16, WF_SHAPE(7));
    deposit(ctx, WF_SHAPE(N), filled(WF_VEC3, N, (float[]){1, 2, 3}), wf_from_host(ctx, WF_I32, WF_SHAPE(N), bins),
            found, halves);
    _Float16 tallies[7];
    wf_read(found, sums, sizeof sums);
    wf_read(halves, tallies, sizeof tallies);
    for (int k = 0; k < 7; k++)
        assert_true(sums[k][0] == expected[k] && sums[k][1] == 2 * expected[k] && sums[k][2] == 3 * expected[k] &&
                    (float)tallies[k] == expected[k]);
}

// The longer loop is shared among teams.
TEST(sums_that_a_warp_shares_survive_uneven_loops)
{
    enum { THREADS = 71, LONGEST = 403 };
    for (int n = 3; n <= LONGEST; n += LONGEST - 3) {
        int ends[THREADS];
        float slopes[LONGEST][3], own_slopes[THREADS], expected[LONGEST] = {0};
        for (int k = 0; k < THREADS; k++) {
            ends[k] = k < THREADS / 2 ? n : k * k % n;
            for (int j = 0; j < ends[k]; j++)
                expected[j]++;
        }
        wf_array *x = wf_zeros(ctx, WF_VEC3, WF_SHAPE(n)), *y = FLOATS(THREADS, 0);
        wf_require_grad(x);
        wf_require_grad(y);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        project(ctx, WF_SHAPE(THREADS), n, x, wf_from_host(ctx, WF_I32, WF_SHAPE(THREADS), ends), y);
        wf_tape_end(tape);
        wf_vjp(tape, &(wf_seed){y, FLOATS(THREADS, 1)}, 1, false);
        wf_read(wf_grad(x), slopes, n * sizeof *slopes);
        wf_read(wf_grad(y), own_slopes, sizeof own_slopes);
        for (int j = 0; j < n; j++)
            assert_true(slopes[j][0] == expected[j] && slopes[j][1] == 2 * expected[j] &&
                        slopes[j][2] == 3 * expected[j]);
        for (int k = 0; k < THREADS; k++)
            assert_true(own_slopes[k] == (float)ends[k]);
    }
}

TEST(long_loops_take_turns_in_the_arena)
{
    enum { THREADS = 100, LONGEST = 2000 };
    int trips[THREADS];
    double slopes[THREADS];
    for (int k = 0; k < THREADS; k++)
        trips[k] = k == 77 ? LONGEST : k;
    wf_array *x = filled(WF_F64, THREADS, &(double){15}), *y = wf_zeros(ctx, WF_F64, WF_SHAPE(THREADS));
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    climb(ctx, WF_SHAPE(THREADS), x, wf_from_host(ctx, WF_I32, WF_SHAPE(THREADS), trips), y);
    wf_tape_end(tape);
    wf_seed seed = {y, filled(WF_F64, THREADS, &(double){1})};
    const size_t arenas[] = {0, (size_t)8 << 20U, (size_t)200 << 10U};
    for (int a = 0; a < 3; a++) {
        wf_cuda_set_options(ctx, &(wf_cuda_options){.stack_bytes = arenas[a]});
        wf_vjp(tape, &seed, 1, false);
        wf_read(wf_grad(x), slopes, sizeof slopes);
        for (int k = 0; k < THREADS; k++)
            assert_true(fabs(slopes[k] - 15 / sqrt(225 + trips[k])) < 1e-11);
    }
    wf_cuda_set_options(ctx, &(wf_cuda_options){.stack_bytes = 4096});
    wf_vjp(tape, &seed, 1, false);
    expect(WF_ERROR_MEMORY, "stack_bytes");
    wf_read(wf_grad(x), slopes, sizeof slopes);
    expect(WF_ERROR_KERNEL, "a launch that failed");
}

TEST(slots_taken_in_a_loop_are_remembered)
{
    static int lengths[N];
    static float slopes[N];
    for (int k = 0; k < N; k++)
        lengths[k] = k % 4;
    wf_array *x = FLOATS(N, 2), *list = FLOATS(2 * N, 0), *loss = FLOATS(1, 0);
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    emit_powers(ctx, WF_SHAPE(N), x, wf_from_host(ctx, WF_I32, WF_SHAPE(N), lengths),
                wf_zeros(ctx, WF_I32, WF_SHAPE(1)), list);
    total(ctx, WF_SHAPE(2 * N), list, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    wf_read(wf_grad(x), slopes, sizeof slopes);
    for (int k = 0; k < N; k++)
        assert_true(slopes[k] == ((float[]){0, 1, 1 + 4, 1 + 4 + 12})[k % 4]);
}

TEST(lines_are_printed_in_order_at_the_next_wait)
{
    wf_array *x = wf_from_host(ctx, WF_F32, WF_SHAPE(3), (float[]){0.05F, 2, 3}), *loss = FLOATS(1, 0);
    wf_require_grad(x);
    capture printed = begin_capture();
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    show(ctx, WF_SHAPE(3), x, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    wf_sync(ctx);
    assert_string_equal(end_capture(&printed), "0.1\n4\n6\nadj: 0.2\nadj: 8\nadj: 12\n");
}

TEST(a_failure_spoils_what_came_after_it_and_nothing_before)
{
    wf_array *x = FLOATS(2, 3), *before = FLOATS(2, 0), *failed = FLOATS(N, 0), *after = FLOATS(2, 0),
             *loss = FLOATS(1, 0);
    wf_tape *earlier = record_squares(x, loss);
    square(ctx, WF_SHAPE(2), x, before);
    assert_int_equal(square(ctx, WF_SHAPE(N), x, failed), WF_OK);
    square(ctx, WF_SHAPE(2), x, after);
    float values[2] = {0};
    wf_read(before, values, sizeof values);
    assert_true(isnan(values[0]));
    expect(WF_ERROR_KERNEL, "square: index 2 is out of range for axis 0 of 'x', of extent 2, in thread (2)");
    wf_read(after, values, sizeof values);
    expect(WF_ERROR_KERNEL, "a launch that failed");
    wf_backward(earlier, loss);
    assert_true(float_at(before, 1) == 9 && float_at(wf_grad(x), 1) == 6);
}

TEST(a_loop_that_runs_off_its_array_names_the_first_bad_index)
{
    wf_array *x = FLOATS(20, 1), *y = FLOATS(1, 0);
    add_range(ctx, WF_SHAPE(1), x, 1, 20, y);
    assert_true(float_at(y, 0) == 19);
    add_range(ctx, WF_SHAPE(1), x, 3, 21, y);
    expect(WF_ERROR_KERNEL, "index 20 is out of range");
    add_range(ctx, WF_SHAPE(1), x, -2, 5, y);
    expect(WF_ERROR_KERNEL, "index -2 is out of range");
}

TEST(running_out_of_memory_loses_nothing)
{
    wf_cuda_device device;
    wf_cuda_devices(&device, 1);
    wf_array *x = FLOATS(1, 3);
    assert_null(wf_zeros(ctx, WF_U8, WF_SHAPE((int64_t)device.memory_bytes)));
    expect(WF_ERROR_MEMORY, "out of memory on the GPU");
    assert_true(float_at(x, 0) == 3);
}

TEST(replays_settle_into_graphs)
{
    wf_array *x = FLOATS(N, 1), *loss = FLOATS(1, 0);
    wf_tape *tape = record_squares(x, loss);
    struct stand_in_counts warm = {0};
    for (int round = 1; round <= 12; round++) {
        wf_fill(x, &(float){(float)round});
        warm = counts ? *counts : warm;
        wf_replay(tape);
        wf_backward(tape, loss);
        if (counts && round > 8) {
            assert_int_equal(counts->graph_launches, warm.graph_launches + 2);
            warm.graph_launches = counts->graph_launches;
            warm.last_blocks = counts->last_blocks;
            assert_memory_equal(counts, &warm, sizeof warm);
        }
        assert_true(float_at(loss, 0) == (float)(N * round * round) &&
                    float_at(wf_grad(x), N - 1) == (float)(2 * round));
    }
}

// The stand-in, like the driver, refuses to wait on a stream that is being captured.
TEST(warm_work_can_be_captured_on_the_callers_stream)
{
    CUcontext primary = NULL;
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    driver.DevicePrimaryCtxRetain(&primary, 0);
    driver.CtxPushCurrent(primary);
    driver.StreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    wf_array *x = FLOATS(N, 2), *y = FLOATS(N, 0), *sum = FLOATS(1, 0), *cleared = FLOATS(N, 1);
    wf_array *odd = wf_slice(y, 0, 1, N, 2), *even = wf_slice(x, 0, 0, N, 2);
    wf_cuda_set_stream(ctx, stream);
    assert_ptr_equal(wf_cuda_stream(ctx), stream);
    for (int is_captured = 0; is_captured < 2; is_captured++) {
        struct stand_in_counts warm = counts ? *counts : (struct stand_in_counts){0};
        if (is_captured)
            assert_int_equal(driver.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
        wf_fill(y, &(float){1});
        square(ctx, WF_SHAPE(N / 2), even, odd);
        total(ctx, WF_SHAPE(N), y, sum);
        wf_zero(cleared);
        assert_true(!is_captured || !counts ||
                    (counts->allocations == warm.allocations && counts->modules == warm.modules));
    }
    assert_int_equal(driver.StreamEndCapture(stream, &graph), CUDA_SUCCESS);
    assert_int_equal(driver.GraphInstantiateWithFlags(&executable, graph, 0), CUDA_SUCCESS);
    wf_array *bystander = FLOATS(N / 2, 7);
    wf_fill(x, &(float){3});
    wf_fill(cleared, &(float){1});
    driver.GraphLaunch(executable, stream);
    assert_true(float_at(sum, 0) == 0.5F * N * (5 + 10) && float_at(cleared, 5) == 0 && float_at(bystander, 5) == 7);
    wf_cuda_set_stream(ctx, NULL);
    driver.GraphExecDestroy(executable);
    driver.GraphDestroy(graph);
    driver.StreamDestroy(stream);
    driver.CtxPopCurrent(&primary);
    driver.DevicePrimaryCtxRelease(0);
}

TEST(gradients_flow_through_every_kind_of_memory)
{
    for (wf_cuda_memory_kind kind = WF_CUDA_DEVICE; kind <= WF_CUDA_MANAGED; kind++) {
        wf_array *x = wf_cuda_zeros(ctx, kind, WF_F32, WF_SHAPE(N)), *y = FLOATS(N, 0);
        wf_array *loss = wf_cuda_zeros(ctx, kind, WF_F32, WF_SHAPE(1));
        float *mapped = wf_map(x);
        assert_non_null(mapped);
        mapped[7] += 3;
        wf_unmap(x);
        wf_require_grad(x);
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        square(ctx, WF_SHAPE(N), x, y);
        wf_copy(x, y);
        total(ctx, WF_SHAPE(N), x, loss);
        wf_tape_end(tape);
        wf_backward(tape, loss);
        assert_true(float_at(loss, 0) == 9 && float_at(wf_grad(x), 7) == 6);
        wf_release(x);
    }
}

TEST(the_programs_own_device_memory_can_be_wrapped)
{
    CUcontext primary = NULL;
    union {
        CUdeviceptr address;
        float *floats;
    } memory = {0};
    driver.DevicePrimaryCtxRetain(&primary, 0);
    driver.CtxPushCurrent(primary);
    driver.MemAlloc(&memory.address, N * sizeof(float));
    const wf_bucket buckets[] = {{memory.floats + 20, 7, NULL}, {NULL, 0, NULL}, {memory.floats + 1, 3, NULL}};
    for (int is_bucketed = 0; is_bucketed < 2; is_bucketed++) {
        wf_array *x = is_bucketed ? wf_bucketed(ctx, WF_F32, buckets, 3)
                                  : wf_wrap(ctx, WF_F32, WF_SHAPE(10), memory.floats + 1, NULL);
        wf_array *loss = FLOATS(1, 0);
        wf_fill(x, &(float){3.0F + (float)is_bucketed});
        wf_tape *tape = record_squares(x, loss);
        wf_backward(tape, loss);
        assert_true(float_at(loss, 0) == (is_bucketed ? 160 : 90) && float_at(wf_grad(x), 9) == (is_bucketed ? 8 : 6));
        wf_release(x);
        float second = 0;
        driver.MemcpyAsync((CUdeviceptr)&second, memory.address + sizeof second, sizeof second, NULL);
        assert_true(second == 3.0F + (float)is_bucketed);
    }
    driver.MemFree(memory.address);
    driver.CtxPopCurrent(&primary);
    driver.DevicePrimaryCtxRelease(0);
}

static bool launch_own(const char *name, const wf_call *call)
{
    static CUmodule module;
    CUfunction function = NULL;
    void *parameters[] = {(void *)&call->arrays[0], (void *)&call->arrays[1]};
    return (module || !driver.ModuleLoadData(&module, wf_cuda_image)) &&
           !driver.ModuleGetFunction(&function, module, name) &&
           !driver.LaunchKernel(function, (unsigned)call->grid[0] / 64 + 1, 1, 1, 64, 1, 1, 0, call->stream, parameters,
                                NULL);
}

static bool own_forward(const wf_call *call)
{
    return launch_own("own_square", call);
}

static bool own_adjoint(const wf_call *call)
{
    return launch_own("own_square_adjoint", call);
}

static bool refuse_the_host(const wf_call *call)
{
    (void)call;
    return false;
}

TEST(the_programs_own_cuda_kernels_go_on_the_tape)
{
    static const wf_step_array arrays[] = {{"x", WF_F32, WF_READS, false}, {"y", WF_F32, WF_WRITES, true}};
    static const wf_step step = {.name = "own_square",
                                 .array_count = 2,
                                 .arrays = arrays,
                                 .forward = refuse_the_host,
                                 .adjoint = refuse_the_host,
                                 .cuda_forward = own_forward,
                                 .cuda_adjoint = own_adjoint};
    wf_array *x = FLOATS(N, 2), *y = FLOATS(N, 0), *loss = FLOATS(1, 0);
    wf_require_grad(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(y, x);
    for (int k = 0; k < 2; k++)
        wf_run_step(ctx, &step, WF_SHAPE(N), (wf_array *[]){y, y}, NULL);
    wf_sum(loss, y, WF_ALL_AXES);
    wf_tape_end(tape);
    wf_fill(x, &(float){3});
    wf_backward(tape, loss);
    assert_true(float_at(loss, 0) == 16 * N && float_at(wf_grad(x), N - 1) == 32);
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_true(float_at(loss, 0) == 81 * N && float_at(wf_grad(x), N - 1) == 108);
}

TEST(a_tape_moves_to_the_gpu_and_back)
{
    wf_context_move(ctx, "cpu");
    float outside[N] = {1};
    wf_array *x = wf_wrap(ctx, WF_F32, WF_SHAPE(N), outside, NULL), *loss = FLOATS(1, 0);
    wf_tape *tape = record_squares(wf_slice(x, 0, 0, N, 2), loss);
    wf_array *kept = FLOATS(N, 5);
    for (int round = 2; round <= 3; round++) {
        wf_context_move(ctx, round == 2 ? "cuda" : "cpu");
        wf_backward(tape, loss);
        expect(WF_ERROR_TAPE, "call wf_replay first");
        outside[0] = (float)round;
        wf_replay(tape);
        wf_backward(tape, loss);
        assert_true(float_at(loss, 0) == (float)(round * round) && float_at(wf_grad(x), 0) == (float)(2 * round) &&
                    float_at(kept, 9) == 5);
        assert_true(!wf_cuda_stream(ctx) == (round == 3));
    }
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {cmocka_unit_test(a_gpu_that_is_not_there_is_a_clear_error)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_describes_each_gpu),
        ON_GPU(a_million_tenths_make_a_hundred_thousand),
        ON_GPU(any_grid_runs_on_any_number_of_blocks),
        ON_GPU(fills_of_any_size_take_one_pass),
        ON_GPU(contended_scatters_lose_nothing),
        ON_GPU(sums_that_a_warp_shares_survive_uneven_loops),
        ON_GPU(long_loops_take_turns_in_the_arena),
        ON_GPU(slots_taken_in_a_loop_are_remembered),
        ON_GPU(lines_are_printed_in_order_at_the_next_wait),
        ON_GPU(a_failure_spoils_what_came_after_it_and_nothing_before),
        ON_GPU(a_loop_that_runs_off_its_array_names_the_first_bad_index),
        ON_GPU(running_out_of_memory_loses_nothing),
        ON_GPU(replays_settle_into_graphs),
        ON_GPU(warm_work_can_be_captured_on_the_callers_stream),
        ON_GPU(gradients_flow_through_every_kind_of_memory),
        ON_GPU(the_programs_own_device_memory_can_be_wrapped),
        ON_GPU(the_programs_own_cuda_kernels_go_on_the_tape),
        ON_GPU(a_tape_moves_to_the_gpu_and_back),
    };
    int failures = cmocka_run_group_tests(anywhere, NULL, NULL);
    const char *device = getenv("WEFT_DEVICE");
    if (!device || strncmp(device, "cuda", strlen("cuda")) != 0)
        return failures;
    if (weft_driver_load(&driver))
        return EXIT_FAILURE;
    counts = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "stand_in_counts");
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
