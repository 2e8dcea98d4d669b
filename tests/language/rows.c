// Runs the kernels of library.wf.c on rows of inputs, in both precisions.
#include "rows.h"

row_inputs random_inputs(double low, double high)
{
    row_inputs inputs;
    uint64_t seed = 1;
    for (int k = 0; k < ROWS * ROW_INPUTS; k++)
        inputs.rows[k / ROW_INPUTS][k % ROW_INPUTS] = (float)next_uniform(&seed, low, high);
    return inputs;
}

static wf_array *array_of(wf_context *context, bool in_double, int columns, const void *rows)
{
    float narrow[ROWS * ROW_OUTPUTS];
    for (int k = 0; k < ROWS * columns; k++)
        narrow[k] = (float)((const double *)rows)[k];
    return wf_from_host(context, in_double ? WF_F64 : WF_F32, WF_SHAPE(ROWS, columns), in_double ? rows : narrow);
}

static void read_rows(wf_array *array, bool in_double, int columns, void *rows)
{
    size_t count = (size_t)ROWS * (size_t)columns;
    if (in_double) {
        wf_read(array, rows, count * sizeof(double));
        return;
    }
    float narrow[ROWS * ROW_OUTPUTS];
    wf_read(array, narrow, count * sizeof(float));
    for (size_t k = 0; k < count; k++)
        ((double *)rows)[k] = narrow[k];
}

row_outputs run_rows(row_kernel kernel, bool in_double, const row_inputs *inputs, const row_outputs *weights,
                     row_inputs *gradient)
{
    row_outputs outputs = {0};
    wf_context *context = wf_context_create(NULL);
    wf_array *in = array_of(context, in_double, ROW_INPUTS, inputs);
    wf_array *out = array_of(context, in_double, ROW_OUTPUTS, &outputs);
    wf_require_grad(in);
    wf_tape *tape = wf_tape_begin(context, NULL);
    (in_double ? kernel.in_double : kernel.in_float)(context, WF_SHAPE(ROWS), ROWS, in, out);
    wf_tape_end(tape);
    read_rows(out, in_double, ROW_OUTPUTS, &outputs);
    if (weights) {
        wf_vjp(tape, &(wf_seed){out, array_of(context, in_double, ROW_OUTPUTS, weights)}, 1, false);
        read_rows(wf_grad(in), in_double, ROW_INPUTS, gradient);
    }
    expect_no_error(context);
    wf_context_destroy(context);
    return outputs;
}

void check_values(row_kernel kernel, const row_inputs *inputs, row_check check)
{
    for (int in_double = 0; in_double < 2; in_double++) {
        row_outputs outputs = run_rows(kernel, in_double, inputs, NULL, NULL);
        for (int row = 0; row < ROWS; row++)
            check(inputs->rows[row], outputs.rows[row], in_double ? 4e-14 : 2e-5);
    }
}

static row_inputs differences(row_kernel kernel, const row_inputs *inputs, const row_outputs *weights)
{
    const double step = 1e-6;
    row_inputs slopes = {0};
    for (int k = 0; k < 2 * ROW_INPUTS; k++) {
        int input = k / 2, side = k % 2 ? 1 : -1;
        row_inputs moved = *inputs;
        for (int row = 0; row < ROWS; row++)
            moved.rows[row][input] += side * step;
        row_outputs outputs = run_rows(kernel, true, &moved, NULL, NULL);
        for (int row = 0; row < ROWS; row++)
            for (int output = 0; output < ROW_OUTPUTS; output++)
                slopes.rows[row][input] += side * weights->rows[row][output] * outputs.rows[row][output] / (2 * step);
    }
    return slopes;
}

void check_gradients(row_kernel kernel, const row_inputs *inputs)
{
    row_outputs weights;
    uint64_t seed = 2;
    for (int k = 0; k < ROWS * ROW_OUTPUTS; k++)
        weights.rows[k / ROW_OUTPUTS][k % ROW_OUTPUTS] = (float)next_uniform(&seed, -1, 1);
    row_inputs expected = differences(kernel, inputs, &weights), gradient;
    for (int in_double = 0; in_double < 2; in_double++) {
        run_rows(kernel, in_double, inputs, &weights, &gradient);
        for (int row = 0; row < ROWS; row++) {
            double size = 0;
            for (int k = 0; k < ROW_INPUTS; k++)
                size = fmax(size, fabs(expected.rows[row][k]));
            assert_true(size > 0);
            for (int k = 0; k < ROW_INPUTS; k++)
                EXPECT_CLOSE(gradient.rows[row][k] / size, expected.rows[row][k] / size, in_double ? 1e-6 : 2e-4,
                             "row %d, input %d, %s", row, k, in_double ? "double" : "float");
        }
    }
}
