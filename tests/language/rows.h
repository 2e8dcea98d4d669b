// Runs the kernels of library.wf.c on rows of inputs, in both precisions.
#ifndef WEFT_TESTS_ROWS_H
#define WEFT_TESTS_ROWS_H

#include "comparing.h"
#include "library.h"
#include "library.wf.h"

enum { ROWS = 67 };

typedef wf_status (*row_launcher)(wf_context *, wf_shape, int32_t, wf_array *, wf_array *);

typedef struct row_kernel {
    row_launcher in_float, in_double;
} row_kernel;

#define ROW_KERNEL(name) ((row_kernel){name##_rows, name##_rowsd})

typedef struct row_inputs {
    double rows[ROWS][ROW_INPUTS];
} row_inputs;

typedef struct row_outputs {
    double rows[ROWS][ROW_OUTPUTS];
} row_outputs;

// Each is exactly a float.
row_inputs random_inputs(double low, double high);

// With `weights`, also sets `gradient` to that of the weighted sum of the outputs.
row_outputs run_rows(row_kernel kernel, bool in_double, const row_inputs *inputs, const row_outputs *weights,
                     row_inputs *gradient);

// Calls `check` on each row in each precision, with a tolerance of some hundred roundings.
typedef void (*row_check)(const double *in, const double *out, double tolerance);
void check_values(row_kernel kernel, const row_inputs *inputs, row_check check);
// Compares the gradient in each precision with central differences in double.
void check_gradients(row_kernel kernel, const row_inputs *inputs);

#endif
