// Random chains of ops over every pair of kinds: values against a naive model, adjoints by the dot-product identity,
// and tangents against the model's.
#include "kinds.h"

enum op { COPY, CAST, FILL, AXPY, AXPY_ARRAY, INCLUSIVE, EXCLUSIVE, SUM, INNER, MINIMUM, MAXIMUM, OP_COUNT };

// The first three have the trial's shape, and OTHER_PRECISION too.
enum role { TARGET, SOURCE, SPARE, OTHER_PRECISION, TOTALS, PRODUCTS, FACTOR, ROLE_COUNT };

struct trial {
    uint64_t seed;
    int axis;
    int64_t length, stride, scalars; // of the axis; in scalars along it; in an array of the trial's shape
    struct subject subjects[ROLE_COUNT];
};

static struct dual plus(struct dual a, struct dual b)
{
    return (struct dual){a.value + b.value, a.tangent + b.tangent, a.curvature + b.curvature};
}

static struct dual times(struct dual a, struct dual b)
{
    return (struct dual){a.value * b.value, a.tangent * b.value + a.value * b.tangent,
                         a.curvature * b.value + 2 * a.tangent * b.tangent + a.value * b.curvature};
}

static struct dual extreme_of(const struct dual *line, int64_t length, int64_t stride, double sign)
{
    struct dual best = line[0];
    double ties = 1;
    for (int64_t i = 1; i < length; i++) {
        struct dual next = line[i * stride];
        if (next.value == best.value)
            best.tangent += next.tangent, best.curvature += next.curvature, ties++;
        else if (sign * next.value > sign * best.value)
            best = next, ties = 1;
    }
    return (struct dual){best.value, best.tangent / ties, best.curvature / ties};
}

static void model_line(const struct trial *trial, enum op op, const struct subject *target, const struct dual *terms,
                       int64_t line)
{
    int64_t first = line / trial->stride * trial->stride * trial->length + line % trial->stride;
    struct dual total = {0};
    for (int64_t i = 0, k = first; i < trial->length; i++, k += trial->stride) {
        if (op == INCLUSIVE || op == EXCLUSIVE)
            *model_of(target, k) = op == INCLUSIVE ? plus(total, terms[k]) : total;
        total = plus(total, terms[k]);
    }
    int64_t width = trial->subjects[SOURCE].width;
    if (op == INNER)
        *model_of(target, line / width) = line % width ? plus(*model_of(target, line / width), total) : total;
    else if (op >= SUM)
        *model_of(target, line) =
            op == SUM ? total : extreme_of(terms + first, trial->length, trial->stride, op == MAXIMUM ? 1 : -1);
}

static void model(const struct trial *trial, enum op op, const struct subject *target, const struct subject *source)
{
    struct dual *terms = calloc((size_t)trial->scalars, sizeof *terms);
    for (int64_t k = 0; k < trial->scalars; k++) {
        struct dual factor = op == INNER        ? *model_of(&trial->subjects[TARGET], k)
                             : op == AXPY_ARRAY ? *model_of(&trial->subjects[FACTOR], 0)
                                                : (struct dual){op == AXPY ? -2 : 1, 0, 0};
        terms[k] = op == FILL ? (struct dual){5, 0, 0} : times(*model_of(source, k), factor);
    }
    for (int64_t k = 0; op < INCLUSIVE && k < trial->scalars; k++)
        *model_of(target, k) = op < AXPY ? terms[k] : plus(*model_of(target, k), terms[k]);
    for (int64_t line = 0; op >= INCLUSIVE && line < trial->scalars / trial->length; line++)
        model_line(trial, op, target, terms, line);
    free(terms);
}

static wf_status run(const struct trial *trial, enum op op, wf_array *target, wf_array *source)
{
    static wf_status (*const folds[OP_COUNT])(wf_array *, wf_array *, int) = {[INCLUSIVE] = wf_inclusive_scan,
                                                                              [EXCLUSIVE] = wf_exclusive_scan,
                                                                              [SUM] = wf_sum,
                                                                              [MINIMUM] = wf_minimum,
                                                                              [MAXIMUM] = wf_maximum};
    switch (op) {
    case COPY:
        return wf_copy(target, source);
    case CAST:
        return wf_cast(target, source);
    case FILL:
        return wf_fill_scalar(target, 5);
    case AXPY:
        return wf_axpy(target, -2, source);
    case AXPY_ARRAY:
        return wf_axpy_array(target, trial->subjects[FACTOR].view, source);
    case INNER:
        return wf_inner(target, source, trial->subjects[TARGET].view, trial->axis);
    default:
        return folds[op](target, source, trial->axis);
    }
}

static void apply(const struct trial *trial, enum op op, enum role written, enum role read)
{
    const struct subject *target = &trial->subjects[op == INNER ? PRODUCTS : op >= SUM ? TOTALS : written];
    const struct subject *source = &trial->subjects[op == CAST ? OTHER_PRECISION : read];
    assert_ok(run(trial, op, target->view, source->view));
    model(trial, op, target, source);
}

static void make_subjects(struct trial *trial, wf_shape shape, enum kind target_kind, enum kind source_kind)
{
    static const wf_dtype dtypes[] = {WF_F32, WF_F64, WF_VEC3, WF_VEC3D};
    uint64_t *seed = &trial->seed;
    int type = random_below(seed, 4), axis = random_below(seed, shape.rank + 1);
    wf_shape reduced = WF_SHAPE(1);
    trial->axis = axis == shape.rank ? WF_ALL_AXES : axis;
    trial->length = 1;
    trial->scalars = trial->stride = dtypes[type]->columns;
    for (int a = 0; a < shape.rank; a++) {
        trial->scalars *= shape.extent[a];
        trial->stride *= a > axis ? shape.extent[a] : 1;
        if (a == axis || axis == shape.rank)
            trial->length *= shape.extent[a];
        else
            reduced.extent[a - (a > axis)] = shape.extent[a], reduced.rank = shape.rank - 1;
    }
    wf_dtype scalar = dtypes[type % 2];
    for (int role = 0; role < ROLE_COUNT; role++) {
        enum kind kind = role == TARGET                              ? target_kind
                         : role == SOURCE || role == OTHER_PRECISION ? source_kind
                                                                     : (enum kind)random_below(seed, BROADCAST);
        make_subject(&trial->subjects[role], seed, kind,
                     role >= PRODUCTS ? scalar : dtypes[type ^ (role == OTHER_PRECISION)],
                     role == FACTOR   ? WF_SHAPE(1)
                     : role >= TOTALS ? reduced
                                      : shape,
                     role != SOURCE && role != OTHER_PRECISION);
    }
}

// The weighted sum of the last tangents equals that of the first tangents, weighted by the gradient.
static void check(struct trial *trial, wf_tape *tape)
{
    wf_seed seeds[ROLE_COUNT];
    double forward = 0, backward = 0, size = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct subject *subject = &trial->subjects[role];
        double *numbers = calloc((size_t)subject->scalars, sizeof *numbers);
        read_numbers(subject->whole, numbers);
        for (int64_t i = 0; i < subject->scalars; i++) {
            if (fabs(numbers[i] - subject->model[i].value) > 2e-7 * fabs(subject->model[i].value))
                fail_msg("role %d, scalar %d: %.17g, not %.17g", role, (int)i, numbers[i], subject->model[i].value);
            numbers[i] = random_below(&trial->seed, 5) - 2;
            forward += numbers[i] * subject->model[i].tangent;
            size += fabs(numbers[i] * subject->model[i].tangent);
        }
        seeds[role] =
            (wf_seed){subject->whole, wf_zeros(ctx, wf_array_dtype(subject->whole), wf_array_shape(subject->whole))};
        write_numbers(seeds[role].weights, numbers);
        free(numbers);
    }
    assert_ok(wf_vjp(tape, seeds, ROLE_COUNT, false));
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct subject *subject = &trial->subjects[role];
        double *gradient = calloc((size_t)subject->scalars, sizeof *gradient);
        read_numbers(wf_grad(subject->whole), gradient);
        for (int64_t i = 0; i < subject->scalars; i++)
            backward += gradient[i] * subject->first_tangents[i];
        free(gradient);
    }
    assert_true(size > 0);
    if (!(fabs(forward - backward) <= 1e-7 * size))
        fail_msg("the tangents give %.17g, but the gradients %.17g", forward, backward);
}

static wf_array *like(wf_array *array)
{
    return wf_zeros(ctx, wf_array_dtype(array), wf_array_shape(array));
}

// Half the sum of the squares of all the numbers.
static wf_array *record_loss(const struct trial *trial)
{
    wf_array *loss = zeros(1), *term = zeros(1);
    for (int role = 0; role < ROLE_COUNT; role++) {
        wf_inner(term, trial->subjects[role].whole, trial->subjects[role].whole, WF_ALL_AXES);
        wf_axpy(loss, 0.5, term);
    }
    return loss;
}

// The Hessian is checked between two copies of the direction.
static void check_tangents(const struct trial *trial, wf_tape *tape, wf_array *loss)
{
    wf_tangent directions[ROLE_COUNT], tangents[ROLE_COUNT], products[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++) {
        wf_array *whole = trial->subjects[role].whole;
        directions[role] = (wf_tangent){whole, like(whole)};
        tangents[role] = (wf_tangent){whole, like(whole)};
        products[role] = (wf_tangent){whole, like(whole)};
        write_numbers(directions[role].tangent, trial->subjects[role].first_tangents);
    }
    assert_ok(wf_jvp(tape, directions, ROLE_COUNT, tangents, ROLE_COUNT));
    assert_ok(wf_hvp(tape, loss, directions, ROLE_COUNT, products, ROLE_COUNT));
    double found = 0, expected = 0, size = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct subject *subject = &trial->subjects[role];
        double *numbers = calloc((size_t)subject->scalars, sizeof *numbers), largest = 1;
        read_numbers(tangents[role].tangent, numbers);
        for (int64_t i = 0; i < subject->scalars; i++)
            largest = fmax(largest, fabs(subject->model[i].tangent));
        for (int64_t i = 0; i < subject->scalars; i++)
            if (!(fabs(numbers[i] - subject->model[i].tangent) <= 1e-6 * largest))
                fail_msg("role %d, tangent %d: %.17g, not %.17g", role, (int)i, numbers[i], subject->model[i].tangent);
        read_numbers(products[role].tangent, numbers);
        for (int64_t i = 0; i < subject->scalars; i++) {
            found += numbers[i] * subject->first_tangents[i];
            size += fabs(numbers[i] * subject->first_tangents[i]);
            expected += times(subject->model[i], subject->model[i]).curvature / 2;
        }
        free(numbers);
    }
    assert_true(size > 0);
    if (!(fabs(found - expected) <= 1e-6 * size))
        fail_msg("the second derivative is %.17g, not %.17g", found, expected);
}

// The first op is from the source's kind to the target's. Later ones may work in place.
static void run_trial(int number, wf_shape shape, enum op first, int pair, int further_ops)
{
    struct trial trial = {.seed = (uint64_t)number + 1};
    assert_int_equal(open_context(NULL), 0);
    wf_set_threads(ctx, 1 + number % 3);
    make_subjects(&trial, shape, (enum kind)(pair % BROADCAST), (enum kind)(pair / BROADCAST % KIND_COUNT));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    apply(&trial, first, TARGET, SOURCE);
    for (int k = 0; k < further_ops; k++) {
        enum op op = (enum op)random_below(&trial.seed, OP_COUNT);
        enum role written = random_below(&trial.seed, 2) ? TARGET : SPARE;
        apply(&trial, op, written, (enum role)random_below(&trial.seed, SPARE + 1));
    }
    wf_array *loss = further_ops > 0 && number % 5 == 0 ? record_loss(&trial) : NULL;
    wf_tape_end(tape);
    if (loss)
        check_tangents(&trial, tape, loss);
    check(&trial, tape);
    assert_int_equal(close_context(NULL), 0);
    for (int role = 0; role < ROLE_COUNT; role++)
        free_subject(&trial.subjects[role]);
}

TEST(every_op_on_every_pair_of_kinds)
{
    uint64_t seed = 1;
    for (int number = 0; number < OP_COUNT * BROADCAST * KIND_COUNT; number++) {
        wf_shape shape = {1 + random_below(&seed, WF_MAX_RANK), {1, 1, 1, 1}};
        for (int a = 0; a < shape.rank; a++)
            shape.extent[a] = 1 + random_below(&seed, (int[]){150, 20, 5, 3}[shape.rank - 1]);
        run_trial(number, shape, (enum op)(number % OP_COUNT), number / OP_COUNT, 3);
    }
}

// Long enough for several chunks, blocks and workers.
TEST(large_arrays)
{
    const wf_shape shapes[] = {WF_SHAPE(150001), WF_SHAPE(70, 1500), WF_SHAPE(35000, 3), WF_SHAPE(67, 2, 131)};
    for (int number = 0; number < 2 * OP_COUNT; number++)
        run_trial(number, shapes[number % COUNT(shapes)], (enum op)(number % OP_COUNT), 29 * number, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_op_on_every_pair_of_kinds),
                                       cmocka_unit_test(large_arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
