// A launch over part of an array must leave the rest alone, though it stores whole vectors, gets a new buffer with only
// the margins copied, and may skip zeroing a gradient. All numbers are small integers, so every sum is exact.
#include "margins.wf.h"
#include "testing.h"

#include <string.h>
#include <weft/abi.h>

enum { ROWS = 400, COLUMNS = 37, WORKERS = 7, STEPS = 3 };

typedef float field[ROWS][COLUMNS];

static wf_array *upload(wf_context *context, field values, int salt)
{
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            values[i][j] = (float)((i * 7 + j * 3 + salt) % 4 + 1);
    return wf_from_host(context, WF_F32, WF_SHAPE(ROWS, COLUMNS), values);
}

static void expect_field(wf_array *array, field wanted)
{
    static field got;
    assert_int_equal(wf_read(array, got, sizeof got), WF_OK);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            if (got[i][j] != wanted[i][j])
                fail_msg("(%d, %d) is %g, not %g", i, j, got[i][j], wanted[i][j]);
}

static float around(field from, int i, int j)
{
    return from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1];
}

#define EACH_INNER_POINT               \
    for (int i = 1; i < ROWS - 1; i++) \
        for (int j = 1; j < COLUMNS - 1; j++)

static void step_back(field before, field gain, field later, field earlier, field by_gain)
{
    EACH_INNER_POINT
    {
        float share = later[i][j] * gain[i][j];
        by_gain[i][j] += later[i][j] * around(before, i, j);
        later[i][j] = 0;
        earlier[i - 1][j] += share;
        earlier[i + 1][j] += share;
        earlier[i][j - 1] += share;
        earlier[i][j + 1] += share;
    }
}

static void two_fields_keep_their_margins_and_their_history(void **state)
{
    static field u[STEPS + 2], gain, adjoints[2], by_gain;
    wf_context *context = *state;
    wf_array *fields[2] = {upload(context, u[1], 0), upload(context, u[0], 1)}, *gains = upload(context, gain, 2);
    wf_require_grad(gains);
    wf_tape *tape = wf_tape_begin(context, NULL);
    for (int t = 0; t < STEPS; t++) {
        blur(context, WF_SHAPE(ROWS - 2, COLUMNS - 2), COLUMNS, fields[t % 2], gains, fields[(t + 1) % 2]);
        memcpy(u[t + 2], u[t], sizeof(field));
        EACH_INNER_POINT
        u[t + 2][i][j] = gain[i][j] * around(u[t + 1], i, j);
    }
    wf_tape_end(tape);
    expect_field(fields[STEPS % 2], u[STEPS + 1]);
    expect_field(fields[(STEPS + 1) % 2], u[STEPS]);

    wf_vjp(tape, &(wf_seed){fields[STEPS % 2], upload(context, adjoints[STEPS % 2], 3)}, 1, false);
    for (int t = STEPS - 1; t >= 0; t--)
        step_back(u[t + 1], gain, adjoints[(t + 1) % 2], adjoints[t % 2], by_gain);
    assert_true(by_gain[1][1] > 0);
    expect_field(wf_grad(gains), by_gain);
}

// The second pass finds the memory of the first one's gradient in the pool.
static void a_gradient_is_zero_where_no_thread_read(void **state)
{
    static field x, weights, wanted;
    wf_context *context = *state;
    wf_array *from = upload(context, x, 0), *seed = upload(context, weights, 1);
    wf_require_grad(from);
    for (int pass = 0; pass < 6; pass++) {
        int rows = pass == 3 ? ROWS - 1 : ROWS, columns = pass == 5 ? COLUMNS - 1 : COLUMNS;
        wf_array *to = wf_zeros(context, WF_F32, WF_SHAPE(ROWS, COLUMNS));
        wf_tape *tape = wf_tape_begin(context, NULL);
        triple(context, WF_SHAPE(rows, columns), COLUMNS, from, to);
        wf_tape_end(tape);
        wf_vjp(tape, &(wf_seed){to, seed}, 1, false);
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < COLUMNS; j++)
                wanted[i][j] = i < rows && j < columns ? 3 * weights[i][j] : 0;
        expect_field(wf_grad(from), wanted);
        wf_tape_destroy(tape);
    }
}

// ---- Territories

// By the first row of each worker's slab: the floats of `to` that it was given.
static struct share {
    int64_t end_row, begin, end;
} shares[ROWS];

static bool note_share(wf_work *work)
{
    wf_territory own = work->territories[2];
    int64_t begin = own.size > 0 ? (int64_t)(own.begin - (uintptr_t)work->arrays[2].data) / 4 : 0;
    shares[work->begin[0]] = (struct share){work->end[0], begin, begin + own.size / 4};
    return true;
}

static double describe_as_costly(const void *values, const int64_t grid[WF_MAX_RANK], wf_reach *reach)
{
    return 1000 * wf_kernel_margins_blur.describe(values, grid, reach);
}

// Returns how many workers had a territory.
static int check_shares(wf_context *context, wf_array *to)
{
    static const wf_cpu_code spy = {.width = 8, .forward = {note_share, note_share}};
    wf_kernel kernel = wf_kernel_margins_blur;
    kernel.describe = describe_as_costly;
    for (int isa = 0; isa < WF_ISA_COUNT; isa++)
        kernel.cpu[isa] = &spy;
    wf_array *from = wf_zeros(context, WF_F32, WF_SHAPE(ROWS, COLUMNS));
    wf_launch(context, &kernel, WF_SHAPE(ROWS - 2, COLUMNS - 2), (wf_array *[]){from, from, to}, &(int){COLUMNS});
    assert_int_equal(wf_sync(context), WF_OK);
    int owners = 0;
    for (int64_t row = 0; row < ROWS - 2; row = shares[row].end_row) {
        struct share own = shares[row];
        assert_true(own.end_row > row);
        owners += own.begin < own.end;
        assert_true(own.begin >= own.end ||
                    (own.begin >= (row + 1) * COLUMNS && own.end <= (own.end_row + 1) * COLUMNS));
    }
    return owners;
}

static void a_territory_has_only_its_workers_rows_and_none_of_the_programs_memory(void **state)
{
    static field programs;
    assert_int_equal(check_shares(*state, wf_zeros(*state, WF_F32, WF_SHAPE(ROWS, COLUMNS))), WORKERS);
    assert_int_equal(check_shares(*state, wf_wrap(*state, WF_F32, WF_SHAPE(ROWS, COLUMNS), programs, NULL)), 0);
}

static int open_context(void **state)
{
    *state = wf_context_create("cpu");
    return wf_set_threads(*state, WORKERS);
}

static int close_context(void **state)
{
    wf_context_destroy(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_fields_keep_their_margins_and_their_history),
        cmocka_unit_test(a_gradient_is_zero_where_no_thread_read),
        cmocka_unit_test(a_territory_has_only_its_workers_rows_and_none_of_the_programs_memory),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
