// Walks the table of primitives. Each value is held against MPFR, and each slope against a difference of MPFR values.
#include "ir/primitive.h"
#include "primitives.wf.h"
#include "random.h"
#include "testing.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <string.h>

enum { PRECISION = 320, RANDOM_COUNT = 403, MAX_COUNT = 2048, VALUE_ULPS = 4, SLOPE_ULPS = 16 };

typedef void (*exact_function)(mpfr_t result, mpfr_t *operands);

#define OPERANDS_1 x[0]
#define OPERANDS_2 x[0], x[1]
#define OPERANDS_3 x[0], x[1], x[2]
#define none(result, ...) ((void)x, mpfr_set_nan(result))
#define CALL(function, ...) function(__VA_ARGS__)
#define EXACT(id, arity, mpfr)                           \
    static void exact_##id(mpfr_t result, mpfr_t *x)     \
    {                                                    \
        CALL(mpfr, result, OPERANDS_##arity, MPFR_RNDN); \
    }
#define OPERATION(id, name, arity, signature, mpfr, ...) EXACT(id, arity, mpfr)
#define FUNCTION(id, name, arity, sleef, early, mpfr, ...) EXACT(id, arity, mpfr)
#include "ir/primitives.def"
#undef OPERATION
#undef FUNCTION

static const struct row {
    const char *name;
    int arity;
    primitive_signature signature;
    exact_function exact;
} rows[OP_COUNT] = {
#define OPERATION(id, name, arity, signature, ...) {#name, arity, SIGNATURE_##signature, exact_##id},
#define FUNCTION(id, name, arity, ...) {#name, arity, SIGNATURE_REALS, exact_##id},
#include "ir/primitives.def"
};

// The operands of one primitive at many points, and what Weft made of them.
typedef struct trial {
    primitive_id row;
    bool is_float;
    int count;
    double operands[MAX_ARITY][MAX_COUNT], values[MAX_COUNT], slopes[MAX_ARITY][MAX_COUNT];
} trial;

static double rounded(const trial *self, double number)
{
    return self->is_float ? (float)number : number;
}

static double ulp(const trial *self, double number)
{
    int digits = self->is_float ? FLT_MANT_DIG : DBL_MANT_DIG;
    return fmax(number ? ldexp(1, ilogb(number) - digits + 1) : 0, self->is_float ? FLT_TRUE_MIN : DBL_TRUE_MIN);
}

static void add_point(trial *self, double a, double b, double c)
{
    assert_true(self->count < MAX_COUNT);
    const double point[MAX_ARITY] = {a, b, c};
    for (int k = 0; k < MAX_ARITY; k++)
        self->operands[k][self->count] = rounded(self, point[k]);
    self->count++;
}

// Of either sign, with magnitudes spread evenly over `octaves` binary orders around 1.
static double random_operand(uint64_t *seed, double octaves)
{
    double magnitude = exp2(octaves * (random_unit(seed) - 0.5));
    return random_unit(seed) < 0.5 ? -magnitude : magnitude;
}

static void add_random_points(trial *self, double octaves)
{
    uint64_t seed = self->row + 1;
    for (int k = 0; k < RANDOM_COUNT; k++) {
        double a = random_operand(&seed, octaves), b = random_operand(&seed, octaves);
        add_point(self, a, b, random_operand(&seed, octaves));
    }
}

static void add_special_points(trial *self)
{
    double largest = self->is_float ? FLT_MAX : DBL_MAX, least = self->is_float ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    double overflow = log(largest); // sinh and cosh are still finite a little past it
    const double specials[] = {0, 1, 0.5, 2, 2.5, 3, 2049, 1e22, least, largest, overflow + 0.5, INFINITY, NAN};
    enum { COUNT = 2 * sizeof specials / sizeof *specials };
    for (int i = 0; i < COUNT; i++)
        for (int j = 0; j < (rows[self->row].arity > 1 ? COUNT : 1); j++)
            add_point(self, specials[i / 2] * (i % 2 ? -1 : 1), specials[j / 2] * (j % 2 ? -1 : 1), 1.5);
}

static wf_array *upload(wf_context *context, const trial *self, wf_shape shape, const double *numbers, int count)
{
    static float narrow[MAX_ARITY * MAX_COUNT];
    for (int k = 0; k < count; k++)
        narrow[k] = (float)numbers[k];
    return self->is_float ? wf_from_host(context, WF_F32, shape, narrow)
                          : wf_from_host(context, WF_F64, shape, numbers);
}

static void download(const trial *self, wf_array *array, double *numbers)
{
    static float narrow[MAX_COUNT];
    size_t count = (size_t)wf_array_count(array);
    assert_int_equal(wf_read(array, self->is_float ? (void *)narrow : numbers, count * (self->is_float ? 4 : 8)),
                     WF_OK);
    for (size_t k = 0; self->is_float && k < count; k++)
        numbers[k] = narrow[k];
}

// Finds the values, and the slopes times `weight`.
static void run(trial *self, double weight)
{
    static double packed[MAX_ARITY * MAX_COUNT];
    int n = self->count;
    wf_context *context = wf_context_create(NULL);
    for (int k = 0; k < MAX_ARITY * n; k++)
        packed[k] = self->operands[k / n][k % n];
    wf_array *operands = upload(context, self, WF_SHAPE(MAX_ARITY, n), packed, MAX_ARITY * n);
    for (int k = 0; k < n; k++)
        packed[k] = weight;
    wf_seed seed = {upload(context, self, WF_SHAPE(n), packed, n), upload(context, self, WF_SHAPE(n), packed, n)};
    wf_require_grad(operands);
    wf_tape *tape = wf_tape_begin(context, NULL);
    (self->is_float ? on_float_lanes : on_double_lanes)(context, WF_SHAPE(n), (int)self->row, n, operands, seed.output);
    wf_tape_end(tape);
    wf_vjp(tape, &seed, 1, false);
    download(self, seed.output, self->values);
    for (int k = 0; k < MAX_ARITY; k++)
        download(self, wf_select(wf_grad(operands), 0, k), self->slopes[k]);
    wf_context_destroy(context);
}

// The exact value at a point, or with `k` at 0 or more the central difference by that operand. Each operand is first
// scaled by `stretch`.
static double exact(const trial *self, int point, int k, double stretch)
{
    mpfr_t x[MAX_ARITY], above, below;
    mpfr_inits2(PRECISION, x[0], x[1], x[2], above, below, NULL);
    for (int c = 0; c < MAX_ARITY; c++) {
        mpfr_set_d(x[c], self->operands[c][point], MPFR_RNDN);
        mpfr_mul_d(x[c], x[c], c % 2 ? 1 / stretch : stretch, MPFR_RNDN);
    }
    double step = k < 0 ? 0 : ldexp(self->operands[k][point] ? fabs(self->operands[k][point]) : 1, -90);
    if (k >= 0)
        mpfr_add_d(x[k], x[k], step, MPFR_RNDN);
    rows[self->row].exact(above, x);
    if (k >= 0) {
        mpfr_sub_d(x[k], x[k], 2 * step, MPFR_RNDN);
        rows[self->row].exact(below, x);
        mpfr_sub(above, above, below, MPFR_RNDN);
        mpfr_div_d(above, above, 2 * step, MPFR_RNDN);
    }
    double result = mpfr_get_d(above, MPFR_RNDN);
    mpfr_clears(x[0], x[1], x[2], above, below, NULL);
    return result;
}

static void expect_close(const trial *self, int point, const char *what, double got, double wanted, double tolerance)
{
    if (isnan(wanted) ? isnan(got) : got == wanted || fabs(got - wanted) <= tolerance)
        return;
    fail_msg("%s of %s %s at (%.17g, %.17g, %.17g) is %.17g, not %.17g", what, self->is_float ? "float" : "double",
             rows[self->row].name, self->operands[0][point], self->operands[1][point], self->operands[2][point], got,
             wanted);
}

static void check_value(const trial *self, int point)
{
    double got = self->values[point], wanted = rounded(self, exact(self, point, -1, 1));
    double a = self->operands[0][point], b = self->operands[1][point];
    double tolerance = isfinite(wanted) ? VALUE_ULPS * ulp(self, wanted) : 0;
    if (self->row == OP_ROUND_TO_HALF) {
        wanted = (double)(_Float16)a;
        tolerance = 0;
    }
    // C leaves open whether a product is rounded before it is added, and which zero is the larger.
    if ((self->row == OP_MULADD || self->row == OP_SCALE_ADD) &&
        got == rounded(self, rounded(self, a * b) + self->operands[2][point]))
        return;
    if (self->row == OP_RSQRT && a == 0) // MPFR gives +infinity at -0, where C's 1 / sqrt(a) keeps the sign
        wanted = 1 / sqrt(a);
    if (self->row == OP_COPYSIGN && isnan(b)) // MPFR's NaN has no sign
        wanted = copysign(wanted, b);
    expect_close(self, point, "the value", got, wanted, tolerance);
    if (got == 0 && wanted == 0 && self->row != OP_MIN && self->row != OP_MAX)
        expect_close(self, point, "the sign", copysign(1, got), copysign(1, wanted), 0);
}

// A slope may be off by what a rounding of the operands would do to it.
static void check_slope(const trial *self, int point, int k)
{
    double wanted = self->row == OP_STOP_GRADIENT ? 0 : exact(self, point, k, 1);
    double floor = self->is_float ? 1e-30 : 1e-60; // a difference cannot resolve less, nor intermediate floats hold it
    if (isnan(exact(self, point, -1, 1)) || isnan(wanted) || fabs(wanted) > 1 / floor)
        return;
    double nearby = self->row == OP_STOP_GRADIENT ? 0 : exact(self, point, k, 1 + 2 * ulp(self, 1));
    expect_close(self, point, k == 0 ? "the first slope" : "a later slope", self->slopes[k][point], wanted,
                 SLOPE_ULPS * ulp(self, wanted) + fabs(nearby - wanted) + floor);
}

// Calls `check` on a fresh trial of each floating-point primitive, in both precisions.
static void for_each_primitive(void (*check)(trial *))
{
    static trial self;
    for (int k = 0; k < 2 * OP_COUNT; k++) {
        self.row = (primitive_id)(k / 2);
        self.is_float = k % 2;
        self.count = 0;
        if (rows[self.row].signature == SIGNATURE_REALS || rows[self.row].signature == SIGNATURE_NUMBERS)
            check(&self);
    }
}

static void check_values(trial *self)
{
    add_special_points(self);
    add_random_points(self, 8);
    add_random_points(self, self->is_float ? 240 : 2000);
    run(self, 1);
    for (int point = 0; point < self->count; point++)
        check_value(self, point);
}

static void check_slopes(trial *self)
{
    add_random_points(self, 4);
    add_random_points(self, 14);
    run(self, 1);
    for (int point = 0; point < self->count; point++)
        for (int k = 0; k < rows[self->row].arity; k++)
            check_slope(self, point, k);
}

static void check_zero_weight(trial *self)
{
    add_special_points(self);
    run(self, 0);
    for (int point = 0; point < self->count; point++)
        for (int k = 0; k < MAX_ARITY; k++)
            expect_close(self, point, "zero times a slope", self->slopes[k][point], 0, 0);
}

static void check_scalars(trial *self)
{
    add_special_points(self);
    add_random_points(self, 8);
    run(self, 1);
    wf_context *context = wf_context_create(NULL);
    wf_array *result = wf_zeros(context, self->is_float ? WF_F32 : WF_F64, WF_SHAPE(1));
    for (int point = 0; point < self->count; point++) {
        double a = self->operands[0][point], b = self->operands[1][point], c = self->operands[2][point], got = 0;
        if (self->is_float)
            on_float_scalars(context, WF_SHAPE(1), (int)self->row, (float)a, (float)b, (float)c, result);
        else
            on_double_scalars(context, WF_SHAPE(1), (int)self->row, a, b, c, result);
        download(self, result, &got);
        expect_close(self, point, "the scalar value", got, self->values[point], 0);
    }
    wf_context_destroy(context);
}

static void values_agree_with_mpfr(void **state)
{
    (void)state;
    for_each_primitive(check_values);
}

static void slopes_agree_with_differences(void **state)
{
    (void)state;
    for_each_primitive(check_slopes);
}

static void a_zero_adjoint_wins_over_any_slope(void **state)
{
    (void)state;
    for_each_primitive(check_zero_weight);
}

// Or an adjoint that keeps a value in a scalar would not recompute what a kernel that kept it in a vector did.
static void scalars_have_the_bits_of_lanes(void **state)
{
    (void)state;
    for_each_primitive(check_scalars);
}

// Limits where there is one, and PyTorch's conventions at kinks.
static void slopes_at_special_points(void **state)
{
    (void)state;
    static const struct {
        primitive_id row;
        double a, b, by_a, by_b;
    } cases[] = {
        {OP_ABS, 0, 0, 0, 0},          {OP_ABS, -INFINITY, 0, -1, 0},
        {OP_MIN, 2, 2, 0.5, 0.5},      {OP_MAX, 2, 2, 0.5, 0.5},
        {OP_MIN, NAN, 2, 0, 1},        {OP_MIN, 2, NAN, 1, 0},
        {OP_MAX, NAN, 2, 0, 1},        {OP_MAX, 2, -INFINITY, 1, 0},
        {OP_COPYSIGN, 0, -1, 0, 0},    {OP_SQRT, 0, 0, INFINITY, 0},
        {OP_SQRT, INFINITY, 0, 0, 0},  {OP_RSQRT, 0, 0, -INFINITY, 0},
        {OP_RSQRT, INFINITY, 0, 0, 0}, {OP_CBRT, 0, 0, INFINITY, 0},
        {OP_LOG, 0, 0, INFINITY, 0},   {OP_LOG1P, -1, 0, INFINITY, 0},
        {OP_EXP, -INFINITY, 0, 0, 0},  {OP_EXP, INFINITY, 0, INFINITY, 0},
        {OP_ASIN, 1, 0, INFINITY, 0},  {OP_ACOS, 1, 0, -INFINITY, 0},
        {OP_ACOSH, 1, 0, INFINITY, 0}, {OP_ATAN, INFINITY, 0, 0, 0},
        {OP_TANH, INFINITY, 0, 0, 0},  {OP_TANH, 0, 0, 1, 0},
        {OP_ERF, INFINITY, 0, 0, 0},   {OP_HYPOT, 0, 0, 0, 0},
        {OP_ATAN2, 0, 0, 0, 0},        {OP_POW, 0, 2, 0, 0},
        {OP_POW, 0, 1, 1, 0},          {OP_POW, 0, 0, 0, 0},
        {OP_POW, 0, 0.5, INFINITY, 0}, {OP_FLOOR, 1, 0, 0, 0},
        {OP_DIV, 1, INFINITY, 0, 0},   {OP_MUL, 0, INFINITY, INFINITY, 0},
        {OP_SIN, 0, 0, 1, 0},          {OP_SIN, NAN, 0, NAN, 0},
    };
    static trial self;
    for (size_t k = 0; k < 2 * sizeof cases / sizeof *cases; k++) {
        self.row = cases[k / 2].row;
        self.is_float = k % 2;
        self.count = 0;
        add_point(&self, cases[k / 2].a, cases[k / 2].b, 0);
        run(&self, 1);
        expect_close(&self, 0, "the first slope", self.slopes[0][0], cases[k / 2].by_a, 0);
        expect_close(&self, 0, "the second slope", self.slopes[1][0], cases[k / 2].by_b, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_agree_with_mpfr),         cmocka_unit_test(slopes_agree_with_differences),
        cmocka_unit_test(slopes_at_special_points),       cmocka_unit_test(a_zero_adjoint_wins_over_any_slope),
        cmocka_unit_test(scalars_have_the_bits_of_lanes),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mpfr_free_cache();
    return failures;
}
