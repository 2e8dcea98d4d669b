// The C that weftc --print-adjoint writes is compiled, and must give the slopes that differences of the kernels show.
#include "fixture.h"
#include "inspected.adjoints.inc"

enum { N = 5, ROW = N + 1 };

static double wobble(int k)
{
    return sin(1.7 * k + 0.3);
}

typedef struct inputs {
    wf_mat22d turn[N];
    double rows[N][ROW], x[N], y[N];
} inputs;

enum { INPUTS = sizeof(inputs) / sizeof(double) };

static const sample given = {{0.25F, -0.5F}, {0, 0}, true};
static const sample samples[N] = {{{1, 2}, {0, 0}, false},
                                  {{-1, 0.5F}, {0, 1}, false},
                                  {{2, -1}, {0, 2}, false},
                                  {{0.5F, 3}, {0, 7}, false},
                                  {{-2, -3}, {0, 1}, false}};

// The results, each with the weight of its position.
static double loss_at(inputs at)
{
    wf_array *rows = wf_from_host(ctx, WF_F64, WF_SHAPE(N, ROW), at.rows),
             *y = wf_from_host(ctx, WF_F64, WF_SHAPE(N), at.y);
    assorted(ctx, WF_SHAPE(N), N, wf_from_host(ctx, WF_MAT22D, WF_SHAPE(N), at.turn), given,
             wf_from_host(ctx, WF_DTYPE(sample), WF_SHAPE(N), samples), rows);
    walk(ctx, WF_SHAPE(N), wf_from_host(ctx, WF_F64, WF_SHAPE(N), at.x), 7, INTS(0), y);
    wf_read(rows, at.rows, sizeof at.rows);
    wf_read(y, at.y, sizeof at.y);
    double loss = 0;
    for (int i = 0; i < N; i++) {
        loss += wobble(100 + i) * at.y[i];
        for (int k = 0; k < ROW; k++)
            loss += wobble(i * ROW + k) * at.rows[i][k];
    }
    return loss;
}

TEST(printed_adjoints_agree_with_differences)
{
    union {
        inputs named;
        double all[INPUTS];
    } start, gradient = {0};
    for (int k = 0; k < INPUTS; k++)
        start.all[k] = wobble(7 * k);
    inputs *at = &start.named, *adjoint = &gradient.named, before = *at;
    sample adj_samples[N] = {0};
    for (int i = 0; i < N; i++) {
        adjoint->y[i] = wobble(100 + i);
        for (int k = 0; k < ROW; k++)
            adjoint->rows[i][k] = wobble(i * ROW + k);
        assorted_adjoint(i, N, at->turn, adjoint->turn, given, samples, adj_samples, ROW, at->rows, adjoint->rows);
        walk_adjoint(i, at->x, adjoint->x, 7, NULL, at->y, adjoint->y, &(int64_t){i});
    }
    assert_memory_equal(at, &before, sizeof before);
    int unused = 0;
    for (int k = 0; k < INPUTS; k++) {
        __auto_type above = start;
        __auto_type below = start;
        above.all[k] += 1e-6;
        below.all[k] -= 1e-6;
        double slope = (loss_at(above.named) - loss_at(below.named)) / 2e-6;
        if (!(fabs(gradient.all[k] - slope) < 1e-6 * (1 + fabs(slope))))
            fail_msg("input %d has the slope %g, not %g", k, slope, gradient.all[k]);
        unused += slope == 0;
    }
    assert_int_equal(unused, 1); // of the last trip's matrix, one entry reaches nothing
}

int main(void)
{
    const struct CMUnitTest tests[] = {IN_CONTEXT(printed_adjoints_agree_with_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
