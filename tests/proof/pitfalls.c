// Gradients that other tools got wrong. Those that are about the tape alone are in ../runtime/.
#include "fixture.h"
#include "pitfalls.wf.h"

#include <sys/mman.h>
#include <weft/check.h>

enum { INPUTS = 4, LANES = 35 };

typedef struct known {
    const char *name;
    wf_status (*launcher)(wf_context *, wf_shape, wf_array *, wf_array *);
    double x[INPUTS], gradient[INPUTS];
} known;

#define ITEMS(...) {__VA_ARGS__}
#define PITFALL(name, inputs, gradient, ...) {#name, name, ITEMS inputs, ITEMS gradient},
static const known pitfalls[] = {
#include "pitfalls.h"
};

static void finish(wf_tape *tape, wf_array *loss)
{
    wf_tape_end(tape);
    wf_backward(tape, loss);
}

// The lanes between those with the known answer take other paths, and are compared with the reference device.
static void has_known_gradient(void **state)
{
    const known *test = *state;
    double x[LANES][INPUTS];
    for (int k = 0; k < LANES * INPUTS; k++)
        x[k / INPUTS][k % INPUTS] = k / INPUTS % 3 ? 1.5 + sin(k) : test->x[k % INPUTS];
    wf_array *inputs = marked(wf_from_host(ctx, WF_F64, WF_SHAPE(LANES, INPUTS), x)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    count_large_cubes(ctx, WF_SHAPE(LANES), flat(inputs), INTS(0));
    test->launcher(ctx, WF_SHAPE(LANES), inputs, loss);
    finish(tape, loss);
    for (int lane = 0; lane < LANES; lane += 3)
        assert_array(wf_select(wf_grad(inputs), 0, lane), test->gradient, INPUTS);

    for (int lane = 0; lane < LANES; lane += 3)
        wf_copy(wf_select(inputs, 0, lane), wf_select(inputs, 0, 1));
    wf_zero(loss);
    wf_replay(tape);
    assert_ok(wf_gradcheck(tape, loss, &(wf_gradcheck_options){.directions = 1}, NULL));
}

TEST(an_element_is_read_and_rewritten)
{
    wf_array *x = marked(DOUBLES(1, 2)), *a = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(a, x);
    add_four(ctx, WF_SHAPE(2), a);
    finish(tape, sum_of(a));
    assert_values(wf_grad(x), 1, 1);
}

TEST(scaling_in_place_keeps_the_old_value)
{
    wf_array *x = marked(DOUBLES(5)), *a = marked(DOUBLES(7, 3, 7));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale_odd(ctx, WF_SHAPE(3), x, a);
    finish(tape, sum_of(a));
    assert_values(wf_grad(a), 1, 5, 1);
    assert_values(wf_grad(x), 3);
}

TEST(a_written_field_passes_its_gradient_back)
{
    wf_array *x = marked(DOUBLES(1, 1, 1)), *y = wf_zeros(ctx, WF_DTYPE(pair), WF_SHAPE(3)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    set_fields(ctx, WF_SHAPE(3), x, y);
    weigh_scalar(ctx, WF_SHAPE(3), DOUBLES(1), wf_field(y, "a"), loss);
    weigh_scalar(ctx, WF_SHAPE(3), DOUBLES(1), wf_field(y, "b"), loss);
    finish(tape, loss);
    assert_values(wf_grad(x), 11, 5, 11);
}

TEST(the_arms_of_a_conditional_read_arrays)
{
    wf_array *x = marked(DOUBLES(6, 1, 2)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    choose(ctx, WF_SHAPE(2), x, loss);
    finish(tape, loss);
    assert_values(wf_grad(x), 0.5, 1, -1.5);
}

// Only the column's pages are ever touched.
TEST(a_column_is_copied_out_of_a_huge_array)
{
    skip_if_gpu_lacks((int64_t)32 << 30);
    const int64_t rows = 9, columns = (int64_t)1 << 27, bytes = rows * columns * (int64_t)sizeof(double);
    double *memory =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    for (int64_t row = 0; row < rows; row++)
        memory[row * columns + 1] = (double)row;
    wf_array *huge = wf_wrap(ctx, WF_F64, WF_SHAPE(rows, columns), memory, NULL), *column = wf_select(huge, 1, 1);
    wf_array *copy = zeros(rows);
    wf_copy(copy, column);
    assert_values(copy, 0, 1, 2, 3, 4, 5, 6, 7, 8);
    wf_release(column);
    wf_release(huge);
    munmap(memory, (size_t)bytes);
}

TEST(a_long_column_places_its_gradient)
{
    const int64_t rows = 1 << 21;
    wf_array *x = marked(filled(WF_SHAPE(rows, 2), 1)), *column = zeros(rows);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(column, wf_select(x, 1, 0));
    finish(tape, sum_of(column));
    assert_values(sum_of(wf_select(wf_grad(x), 1, 0)), (double)rows);
    assert_values(dot_of(flat(wf_grad(x)), flat(wf_grad(x))), (double)rows);
}

TEST(an_atomic_minimum_returns_the_old_value_without_a_gradient)
{
    wf_array *x = marked(DOUBLES(5, 2)), *least = zeros(1), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(least, wf_select(x, 0, 0));
    old_minimum(ctx, WF_SHAPE(1), x, least, loss);
    weigh_scalar(ctx, WF_SHAPE(1), least, DOUBLES(1), loss);
    assert_refused(finish(tape, loss), WF_ERROR_TAPE, "order of the threads");
    assert_values(loss, 52);
}

TEST(many_threads_read_one_scalar_and_an_unmarked_array)
{
    enum { THREADS = 100000 };
    static double weights[THREADS];
    for (int i = 0; i < THREADS; i++)
        weights[i] = i + 1;
    wf_set_threads(ctx, 4);
    wf_array *x = marked(DOUBLES(2)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *unmarked = wf_from_host(ctx, WF_F64, WF_SHAPE(THREADS), weights);
    weigh_scalar(ctx, WF_SHAPE(THREADS), x, unmarked, loss);
    wf_release(unmarked);
    finish(tape, loss);
    assert_values(wf_grad(x), 0.5 * THREADS * (THREADS + 1));
}

TEST(an_unmarked_intermediate_keeps_the_chain)
{
    wf_array *x = marked(DOUBLES(1)), *between = zeros(1), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    weigh_scalar(ctx, WF_SHAPE(1), x, DOUBLES(3), between);
    weigh_scalar(ctx, WF_SHAPE(1), between, DOUBLES(2), loss);
    finish(tape, loss);
    assert_values(wf_grad(x), 6);
}

TEST(a_gradient_buffer_that_the_program_shares_is_not_doubled)
{
    wf_vec2d x = {3, 4}, gradient = {0.6, 0.8};
    wf_array *wrapped = wf_wrap(ctx, WF_VEC2D, WF_SHAPE(1), &x, &(wf_wrap_options){.gradient = &gradient});
    wf_array *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    length_of(ctx, WF_SHAPE(1), wrapped, loss);
    finish(tape, loss);
    assert_ok(wf_backward(tape, loss));
    assert_values(DOUBLES(gradient.x, gradient.y), 0.6, 0.8);
    wf_release(wrapped);
}

int main(void)
{
    struct CMUnitTest threads[COUNT(pitfalls)];
    for (int k = 0; k < COUNT(pitfalls); k++)
        threads[k] = (struct CMUnitTest){pitfalls[k].name, has_known_gradient, open_context, close_context,
                                         (void *)&pitfalls[k]};
    const struct CMUnitTest launches[] = {
        IN_CONTEXT(an_element_is_read_and_rewritten),
        IN_CONTEXT(scaling_in_place_keeps_the_old_value),
        IN_CONTEXT(a_written_field_passes_its_gradient_back),
        IN_CONTEXT(the_arms_of_a_conditional_read_arrays),
        IN_CONTEXT(a_column_is_copied_out_of_a_huge_array),
        IN_CONTEXT(a_long_column_places_its_gradient),
        IN_CONTEXT(an_atomic_minimum_returns_the_old_value_without_a_gradient),
        IN_CONTEXT(many_threads_read_one_scalar_and_an_unmarked_array),
        IN_CONTEXT(an_unmarked_intermediate_keeps_the_chain),
        IN_CONTEXT(a_gradient_buffer_that_the_program_shares_is_not_doubled),
    };
    return cmocka_run_group_tests(threads, NULL, NULL) + cmocka_run_group_tests(launches, NULL, NULL);
}
