// Holds loops over lists of uneven length, whose trips are dealt out to the lanes, against plain loops.
#include "lists.wf.h"
#include "random.h"
#include "testing.h"

#include <math.h>
#include <string.h>

enum { ROWS = 45, MOST_ENTRIES = 8192 };

typedef struct matrix {
    int start[ROWS + 1], column[MOST_ENTRIES];
    float weight[MOST_ENTRIES];
    double x[ROWS];
    wf_context *context;
    wf_array *starts, *weights, *xs, *plain, *positive, *counts;
} matrix;

// Some lists are empty, some fill a round exactly, and some take several. The weights differ so much in size that a sum
// in any other order would show.
static int make_matrix(void **state)
{
    static const int lengths[] = {0, 1, 3, 700, 0, 0, 8, 64, 128, 5, 256, 257, 2};
    static matrix made;
    uint64_t seed = 1;
    for (int row = 0; row < ROWS; row++) {
        made.start[row + 1] = made.start[row] + lengths[row % (int)(sizeof lengths / sizeof *lengths)];
        made.x[row] = 1 + random_unit(&seed);
    }
    for (int k = 0; k < MOST_ENTRIES; k++) {
        made.column[k] = (int)(ROWS * random_unit(&seed));
        made.weight[k] = (float)((random_unit(&seed) - 0.5) * exp(12 * random_unit(&seed)));
    }
    made.context = wf_context_create(NULL);
    made.starts = wf_from_host(made.context, WF_I32, WF_SHAPE(ROWS + 1), made.start);
    made.weights = wf_from_host(made.context, WF_F32, WF_SHAPE(MOST_ENTRIES), made.weight);
    made.xs = wf_from_host(made.context, WF_F64, WF_SHAPE(ROWS), made.x);
    made.plain = wf_zeros(made.context, WF_F32, WF_SHAPE(ROWS));
    made.positive = wf_zeros(made.context, WF_F64, WF_SHAPE(ROWS));
    made.counts = wf_zeros(made.context, WF_I32, WF_SHAPE(ROWS));
    *state = &made;
    return wf_sync(made.context);
}

static int close_matrix(void **state)
{
    wf_context_destroy(((matrix *)*state)->context);
    return 0;
}

static void launch(const matrix *m)
{
    sum_lists(m->context, WF_SHAPE(ROWS), m->starts,
              wf_from_host(m->context, WF_I32, WF_SHAPE(MOST_ENTRIES), m->column), m->weights, m->xs, m->plain,
              m->positive, m->counts);
}

static void sums_have_the_bits_of_a_plain_loop(void **state)
{
    const matrix *m = *state;
    float plain[ROWS];
    double positive[ROWS];
    int counts[ROWS];
    launch(m);
    wf_read(m->plain, plain, sizeof plain);
    wf_read(m->positive, positive, sizeof positive);
    assert_int_equal(wf_read(m->counts, counts, sizeof counts), WF_OK);
    for (int row = 0; row < ROWS; row++) {
        float sum = -0.0f;
        double total = 0;
        int count = 0;
        for (int k = m->start[row]; k < m->start[row + 1]; k++) {
            sum += m->weight[k];
            total -= m->weight[k] > 0 ? fabs(m->x[m->column[k]] * m->x[row]) : 0;
            count += m->weight[k] > 0 ? row : 0;
        }
        assert_memory_equal(&plain[row], &sum, sizeof sum);
        assert_memory_equal(&positive[row], &total, sizeof total);
        assert_int_equal(counts[row], count);
    }
}

static void each_trip_passes_on_its_gradient(void **state)
{
    const matrix *m = *state;
    wf_require_grad(m->xs);
    wf_tape *tape = wf_tape_begin(m->context, NULL);
    launch(m);
    wf_tape_end(tape);
    wf_vjp(tape, &(wf_seed){m->positive, wf_from_host(m->context, WF_F64, WF_SHAPE(ROWS), m->x)}, 1, false);
    double got[ROWS], wanted[ROWS] = {0};
    assert_int_equal(wf_read(wf_grad(m->xs), got, sizeof got), WF_OK);
    for (int row = 0; row < ROWS; row++) {
        for (int k = m->start[row]; k < m->start[row + 1]; k++) {
            wanted[row] -= m->weight[k] > 0 ? m->x[row] * m->x[m->column[k]] : 0;
            wanted[m->column[k]] -= m->weight[k] > 0 ? m->x[row] * m->x[row] : 0;
        }
    }
    for (int row = 0; row < ROWS; row++)
        assert_true(wanted[row] < 0 && fabs(got[row] / wanted[row] - 1) < 1e-12);
}

static void a_do_loop_runs_once_on_an_empty_list(void **state)
{
    const matrix *m = *state;
    static int visits[MOST_ENTRIES];
    int last[ROWS];
    wf_array *visited = wf_zeros(m->context, WF_I32, WF_SHAPE(MOST_ENTRIES));
    visit_lists(m->context, WF_SHAPE(ROWS), m->starts, visited, m->counts);
    wf_read(visited, visits, sizeof visits);
    assert_int_equal(wf_read(m->counts, last, sizeof last), WF_OK);
    for (int row = 0; row < ROWS; row++) {
        int k = m->start[row];
        do
            visits[k]--;
        while (++k < m->start[row + 1]);
        assert_int_equal(last[row], k);
    }
    for (int k = 0; k < MOST_ENTRIES; k++)
        assert_int_equal(visits[k], 0);
}

static void a_bad_index_names_the_thread_whose_list_has_it(void **state)
{
    matrix *m = *state;
    int entry = m->start[22] + 3;
    m->weight[entry] = 1;
    m->column[entry] = ROWS;
    wf_write(m->weights, m->weight, sizeof m->weight);
    wf_set_error_handler(m->context, NULL, NULL);
    launch(m);
    assert_int_equal(wf_sync(m->context), WF_ERROR_KERNEL);
    if (!strstr(wf_error(m->context), "index 45 is out of range for axis 0 of 'x', of extent 45, in thread (22)"))
        fail_msg("%s", wf_error(m->context));
}

#define WITH_MATRIX(test) cmocka_unit_test_setup_teardown(test, make_matrix, close_matrix)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MATRIX(sums_have_the_bits_of_a_plain_loop), WITH_MATRIX(each_trip_passes_on_its_gradient),
        WITH_MATRIX(a_do_loop_runs_once_on_an_empty_list), WITH_MATRIX(a_bad_index_names_the_thread_whose_list_has_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
