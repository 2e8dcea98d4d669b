// Each benchmark workload against its reference, on several numbers of threads.
//
// A gradient is checked by central differences of the reference. Along a direction of random signs, the error of the
// slope is about the L2 norm of the gradient's error; along the gradient itself, the slope must be its norm.
#include "problem.h"

#include "testing.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/check.h>
#include <weft/cuda.h>

enum { DIRECTIONS = 5 };
static const double tolerance = 1e-3;
static const int thread_counts[] = {1, 2, 7};

static const reference *const references[] = {&wave_reference, &cloth_reference, &nbody_reference,
                                              &fem_reference,  &mpm_reference,   &rollout_reference};

typedef struct outcome {
    float loss;
    int gradient_count;
    size_t counts[SCENE_MAX_GRADIENTS];
    float *gradients[SCENE_MAX_GRADIENTS];
} outcome;

// What the reference says of the loss, and of its slopes by each input.
typedef struct expectation {
    double loss;
    int gradient_count;
    double *directions[SCENE_MAX_GRADIENTS][DIRECTIONS];
    double slopes[SCENE_MAX_GRADIENTS][DIRECTIONS];
} expectation;

static outcome differentiate(scene *s, wf_tape *tape)
{
    outcome result = {0};
    wf_backward(tape, s->loss);
    wf_read(s->loss, &result.loss, sizeof result.loss);
    for (int k = 0; s->workload->gradients[k]; k++) {
        result.counts[k] = table_of(s->source, s->workload->gradients[k])->count;
        result.gradients[k] = test_calloc(result.counts[k], sizeof(float));
        wf_read(scene_gradient(s, k), result.gradients[k], result.counts[k] * sizeof(float));
        result.gradient_count++;
    }
    assert_int_equal(wf_sync(s->ctx), WF_OK);
    return result;
}

static outcome evaluate(scene *s)
{
    wf_tape *tape = scene_record(s);
    outcome result = differentiate(s, tape);
    wf_tape_destroy(tape);
    return result;
}

static void outcome_free(outcome *o)
{
    for (int k = 0; k < o->gradient_count; k++)
        test_free(o->gradients[k]);
}

static double norm_of(const float *values, size_t count)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += (double)values[k] * values[k];
    return sqrt(sum);
}

static double central_difference(const reference *r, problem *p, const char *name, const double *direction)
{
    const table *input = table_of(p, name);
    double *centre = copy_of(p, name), step = 0, losses[2];
    for (size_t k = 0; k < input->count; k++)
        step = fmax(step, 1e-6 * fabs(centre[k]));
    for (int side = 0; side < 2; side++) {
        for (size_t k = 0; k < input->count; k++)
            input->values[k] = centre[k] + (side ? step : -step) * direction[k];
        losses[side] = r->loss(p);
    }
    memcpy(input->values, centre, input->count * sizeof *centre);
    free(centre);
    return (losses[1] - losses[0]) / (2 * step);
}

// `sample` only supplies the first direction.
static expectation expect(const reference *r, problem *p, const outcome *sample)
{
    expectation e = {.loss = r->loss(p), .gradient_count = sample->gradient_count};
    for (int g = 0; g < sample->gradient_count; g++) {
        double norm = norm_of(sample->gradients[g], sample->counts[g]);
        assert_true(isfinite(norm) && norm > 0);
        for (int d = 0; d < DIRECTIONS; d++) {
            double *direction = e.directions[g][d] = test_calloc(sample->counts[g], sizeof *direction);
            for (size_t k = 0; k < sample->counts[g]; k++)
                direction[k] = d == 0 ? sample->gradients[g][k] / norm : copysign(1, uniform(p, -1, 1));
            e.slopes[g][d] = central_difference(r, p, find_workload(workloads, r->workload)->gradients[g], direction);
        }
    }
    return e;
}

static void expectation_free(expectation *e)
{
    for (int g = 0; g < SCENE_MAX_GRADIENTS; g++)
        for (int d = 0; d < DIRECTIONS; d++)
            test_free(e->directions[g][d]);
}

static void assert_close(const scene *s, const char *what, double got, double want, double scale)
{
    if (!(fabs(got - want) <= tolerance * scale))
        fail_msg("%s, %d threads, %s: %.9g, but the reference gives %.9g (scale %.3g)", s->workload->name,
                 wf_threads(s->ctx), what, got, want, scale);
}

static void assert_agrees(const scene *s, const outcome *o, const expectation *e)
{
    assert_close(s, "loss", o->loss, e->loss, e->loss);
    for (int g = 0; g < e->gradient_count; g++) {
        for (int d = 0; d < DIRECTIONS; d++) {
            double slope = 0;
            for (size_t k = 0; k < o->counts[g]; k++)
                slope += o->gradients[g][k] * e->directions[g][d][k];
            assert_close(s, s->workload->gradients[g], slope, e->slopes[g][d], e->slopes[g][0]);
        }
    }
}

// The CPU gives the same bits again. On a GPU the order of sums varies. Frees `again`.
static void assert_repeats(const scene *s, const outcome *first, outcome again, const expectation *e)
{
    if (wf_cuda_stream(s->ctx)) {
        assert_agrees(s, &again, e);
    } else {
        assert_memory_equal(&first->loss, &again.loss, sizeof again.loss);
        for (int k = 0; k < again.gradient_count; k++)
            assert_memory_equal(first->gradients[k], again.gradients[k], again.counts[k] * sizeof(float));
    }
    outcome_free(&again);
}

// Records on other values of an input, so that a replay which kept anything of them shows.
static outcome evaluate_by_replay(scene *s)
{
    const char *name = s->workload->gradients[0];
    wf_array *input = scene_input(s, name, NULL);
    wf_array *kept = load_table(s->ctx, wf_array_dtype(input), name, s->source);
    wf_zero(input);
    wf_tape *tape = scene_record(s);
    wf_backward(tape, s->loss);
    wf_copy(input, kept);
    wf_replay(tape);
    outcome result = differentiate(s, tape);
    wf_tape_destroy(tape);
    return result;
}

static void check(const reference *r, bool is_large)
{
    problem p = {.random_state = 1};
    r->make(&p, is_large);
    round_to_float(&p);
    expectation e = {0};
    for (size_t k = 0; k < sizeof thread_counts / sizeof *thread_counts; k++) {
        wf_context *ctx = wf_context_create(NULL);
        wf_set_threads(ctx, thread_counts[k]);
        scene s = scene_open(ctx, find_workload(workloads, r->workload), load_table, &p);
        outcome first = evaluate(&s);
        if (k == 0)
            e = expect(r, &p, &first);
        assert_agrees(&s, &first, &e);
        assert_repeats(&s, &first, evaluate(&s), &e);
        assert_repeats(&s, &first, evaluate_by_replay(&s), &e);
        if (k == 0 && !is_large)
            assert_int_equal(wf_gradcheck(scene_record(&s), s.loss, NULL, NULL), WF_OK);
        outcome_free(&first);
        bool uses_threads = !wf_cuda_stream(ctx);
        wf_context_destroy(ctx);
        if (!uses_threads)
            break;
    }
    expectation_free(&e);
    problem_free(&p);
}

static void test_workload(void **state)
{
    const workload *w = *state;
    for (size_t k = 0; k < sizeof references / sizeof *references; k++) {
        if (strcmp(references[k]->workload, w->name) == 0) {
            check(references[k], false);
            if (!getenv("STAND_IN_KERNELS")) // a simulated GPU would take minutes
                check(references[k], true);
            return;
        }
    }
    fail_msg("%s has no reference", w->name);
}

int main(void)
{
    int failures = 0;
    for (const workload *const *w = workloads; *w; w++) {
        const struct CMUnitTest tests[] = {
            {.name = (*w)->name, .test_func = test_workload, .initial_state = (void *)*w}};
        failures += cmocka_run_group_tests_name((*w)->name, tests, NULL, NULL);
    }
    return failures;
}
