// Dense Jacobians of a tape: by adjoints, by differences, and the one against the other.
#include "check/check.h"
#include "report/profile.h"

#include <inttypes.h>
#include <string.h>

// On each side of a heat map.
#define MOST_CELLS 96

// There, an error is relative to at least this fraction of the largest entry in its row.
#define LEAST_SIZE 1e-3

struct matrix {
    int64_t rows, columns;
    double *entries;
};

static const struct slot *slot_of(wf_tape *tape, const wf_array *array)
{
    weft_tape_claim_slots(tape);
    return tape_find_slot(tape, array->storage);
}

static wf_status check_arrays(const char *function, wf_tape *tape, const wf_array *output, const wf_array *input,
                              struct matrix *matrix)
{
    TRY(weft_check_tape_and(function, tape, "the output", output));
    TRY(weft_check_tape_and(function, tape, "the input", input));
    const struct slot *marked = slot_of(tape, input);
    if (!marked || !marked->is_marked)
        return weft_fail(tape->context, WF_ERROR_TAPE,
                         "%s: the input was not given to wf_require_grad before the tape began", function);
    if (!slot_of(tape, output))
        return weft_fail(tape->context, WF_ERROR_TAPE, "%s: the tape did not use the output", function);
    matrix->rows = layout_scalars(&output->layout);
    matrix->columns = layout_scalars(&input->layout);
    if ((double)matrix->rows * (double)matrix->columns > (double)POOL_LARGEST / sizeof(double))
        return weft_fail(tape->context, WF_ERROR_MEMORY, "%s: %" PRId64 " rows of %" PRId64 " are too many", function,
                         matrix->rows, matrix->columns);
    return WF_OK;
}

static wf_status fill_by_adjoints(struct pullback pullback, const wf_array *input, struct matrix matrix,
                                  struct progress *progress)
{
    progress_stage(progress, "running adjoints", (double)matrix.rows);
    for (pullback.row = 0; pullback.row < matrix.rows; pullback.row++) {
        struct wanted wanted = {input->storage, &input->layout, matrix.entries + pullback.row * matrix.columns};
        TRY(weft_pull_back(&pullback, &wanted, 1, NULL));
        progress_add(progress, 1);
    }
    return WF_OK;
}

// If `doubts` is not NULL, it marks the entries that are not within the tolerance of those in `claimed`.
static wf_status fill_by_differences(struct input *input, struct matrix matrix, const double *claimed, bool *doubts)
{
    struct reference *reference = &input->check->reference;
    progress_stage(&reference->progress, "taking differences", (double)matrix.columns * reference->work);
    for (int64_t column = 0; column < matrix.columns && reference->context->status == WF_OK; column++) {
        input->claim.direction[column] = 1;
        weft_reference_run(reference, &input->probe, (struct range){column, column + 1}, (struct manner){0});
        for (int64_t row = 0, k = column; row < matrix.rows; row++, k += matrix.columns) {
            matrix.entries[k] = weft_reference_slope(reference, &input->probe, (struct manner){0}, row, &(double){0});
            if (doubts)
                doubts[k] = !weft_check_agrees(input->check, entry_comparison(claimed[k], matrix.entries[k]), 1);
        }
    }
    return reference->context->status;
}

static wf_status find_jacobian(struct pullback pullback, wf_array *array, double *jacobian, size_t bytes,
                               bool by_adjoints)
{
    struct matrix matrix = {.entries = jacobian};
    TRY(check_arrays(pullback.function, pullback.tape, pullback.output, array, &matrix));
    size_t needed = (size_t)(matrix.rows * matrix.columns) * sizeof *jacobian;
    if (bytes != needed || (!jacobian && bytes > 0))
        return weft_fail(array->context, WF_ERROR_ARGUMENT,
                         "%s: given %zu bytes, but %" PRId64 " rows of %" PRId64 " doubles take %zu", pullback.function,
                         jacobian ? bytes : 0, matrix.rows, matrix.columns, needed);
    if (by_adjoints) {
        struct progress progress = weft_progress_begin(pullback.function);
        wf_status status = fill_by_adjoints(pullback, array, matrix, &progress);
        weft_progress_end(&progress);
        return status;
    }
    struct check check;
    struct input input;
    if (weft_check_open(&check, pullback, NULL) == WF_OK &&
        weft_input_open(&check, &input, array->storage, &array->layout, array) == WF_OK)
        fill_by_differences(&input, matrix, NULL, NULL);
    return weft_check_close(&check, NULL);
}

static wf_status spoil_on_failure(wf_status status, double *jacobian, size_t bytes)
{
    for (size_t k = 0; status != WF_OK && jacobian && k < bytes / sizeof *jacobian; k++)
        jacobian[k] = NAN;
    return status;
}

wf_status wf_jacobian_by_adjoints(wf_tape *tape, wf_array *output, wf_array *input, double *jacobian, size_t bytes)
{
    struct pullback pullback = {"wf_jacobian_by_adjoints", tape, output, 0};
    return spoil_on_failure(find_jacobian(pullback, input, jacobian, bytes, true), jacobian, bytes);
}

wf_status wf_jacobian_by_differences(wf_tape *tape, wf_array *output, wf_array *input, double *jacobian, size_t bytes)
{
    struct pullback pullback = {"wf_jacobian_by_differences", tape, output, 0};
    return spoil_on_failure(find_jacobian(pullback, input, jacobian, bytes, false), jacobian, bytes);
}

// ---- The check

static void judge_entry(struct input *input, struct matrix claimed, int64_t entry)
{
    struct check *check = input->check;
    check->pullback.row = entry / claimed.columns;
    input->claim.gradient = claimed.entries + check->pullback.row * claimed.columns;
    check->largest = largest_finite(input->claim.gradient, claimed.columns);
    weft_check_entry(input, entry % claimed.columns);
}

// Only entries in doubt are run again, to find the cause. With none, the worst is, to be reported.
static void judge_entries(struct input *input, struct matrix claimed, const double *measured, const bool *doubts)
{
    struct check *check = input->check;
    int64_t count = claimed.rows * claimed.columns, worst = 0, doubted = 0;
    double most = -1;
    for (int64_t k = 0; k < count; k++) {
        double error = distance(claimed.entries[k], measured[k]);
        worst = error > most ? k : worst;
        most = fmax(most, error);
        doubted += doubts[k];
    }
    progress_stage(&check->reference.progress, "judging entries", 3 * (double)(doubted + 1) * check->reference.work);
    if (count > 0)
        judge_entry(input, claimed, worst);
    for (int64_t k = 0; k < count && check->report.verdict != WF_VERDICT_WRONG; k++)
        if (doubts[k] && k != worst)
            judge_entry(input, claimed, k);
    check->report.comparisons = count;
}

static void leave_heat_map(const struct input *input, struct matrix claimed, const double *measured)
{
    static const char *const verdicts[] = {"agrees", "kink", "rounding", "wrong"};
    const struct check *check = input->check;
    wf_tape *tape = check->pullback.tape;
    int64_t rows = smaller(claimed.rows, MOST_CELLS), columns = smaller(claimed.columns, MOST_CELLS);
    size_t size = sizeof(struct heat_map) + (size_t)(rows * columns) * sizeof(struct heat_cell);
    struct heat_map *map = weft_allocate(tape->context, size);
    if (!map)
        return;
    memset(map, 0, size);
    *map = (struct heat_map){size,
                             claimed.rows,
                             claimed.columns,
                             rows,
                             columns,
                             .input = weft_slot_name(tape, slot_of(tape, input->array)),
                             .output = weft_slot_name(tape, slot_of(tape, check->pullback.output)),
                             .verdict = verdicts[check->report.verdict]};
    for (int64_t row = 0, k = 0; row < claimed.rows; row++) {
        double least = LEAST_SIZE * largest_finite(measured + k, claimed.columns);
        for (int64_t column = 0; column < claimed.columns; column++, k++) {
            struct comparison entry = entry_comparison(claimed.entries[k], measured[k]);
            entry.size = fmax(entry.size, least);
            struct heat_cell *cell =
                &map->cells[row * rows / claimed.rows * columns + column * columns / claimed.columns];
            double error = relative_error(entry);
            if (error > cell->error || (error == cell->error && fabs(entry.reference) >= fabs(cell->difference)))
                *cell = (struct heat_cell){row, column, entry.gradient, entry.reference, error};
        }
    }
    weft_free(tape->context, tape->heat_map, tape->heat_map ? tape->heat_map->size : 0);
    tape->heat_map = map;
}

static wf_status compare_jacobians(struct check *check, struct input *input, wf_array *array, struct matrix claimed)
{
    struct reference *reference = &check->reference;
    struct matrix measured = claimed;
    int64_t count = claimed.rows * claimed.columns;
    claimed.entries = reference_allocate(reference, count, sizeof(double));
    measured.entries = reference_allocate(reference, count, sizeof(double));
    bool *doubts = reference_allocate(reference, count, sizeof(bool));
    if (!claimed.entries || !measured.entries || !doubts)
        return WF_ERROR_MEMORY;
    TRY(weft_input_open(check, input, array->storage, &array->layout, array));
    TRY(fill_by_adjoints(check->pullback, array, claimed, &reference->progress));
    TRY(fill_by_differences(input, measured, claimed.entries, doubts));
    judge_entries(input, claimed, measured.entries, doubts);
    leave_heat_map(input, claimed, measured.entries);
    return WF_OK;
}

wf_status wf_gradcheck_jacobian(wf_tape *tape, wf_array *output, wf_array *input, const wf_gradcheck_options *options,
                                wf_gradcheck_report *report)
{
    struct pullback pullback = {"wf_gradcheck_jacobian", tape, output, 0};
    struct matrix matrix = {0};
    if (report)
        *report = NO_REPORT;
    TRY(check_arrays(pullback.function, tape, output, input, &matrix));
    struct check check;
    struct input columns;
    if (weft_check_open(&check, pullback, options) == WF_OK)
        compare_jacobians(&check, &columns, input, matrix);
    return weft_check_close(&check, report);
}
