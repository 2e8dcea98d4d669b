// The kernel library against mathematics: values by their definitions, and gradients by differences or formulas.
#include "rows.h"

#include <float.h>
#include <string.h>

typedef struct matrix {
    int size;
    double at[4][4];
} matrix;

static matrix take_matrix(const double **next, int size)
{
    matrix m = {.size = size};
    for (int k = 0; k < size * size; k++)
        m.at[k / size][k % size] = *(*next)++;
    return m;
}

static matrix diagonal(const double *values, int size)
{
    matrix m = {.size = size};
    for (int k = 0; k < size; k++)
        m.at[k][k] = values ? values[k] : 1;
    return m;
}

static matrix transposed(matrix m)
{
    matrix result = m;
    for (int k = 0; k < 16; k++)
        result.at[k / 4][k % 4] = m.at[k % 4][k / 4];
    return result;
}

static matrix product(matrix a, matrix b)
{
    matrix result = {.size = a.size};
    for (int k = 0; k < 64; k++)
        result.at[k / 16][k / 4 % 4] += a.at[k / 16][k % 4] * b.at[k % 4][k / 4 % 4];
    return result;
}

// By expansion along the last row.
static double determinant(matrix m)
{
    double sum = m.size ? 0 : 1;
    for (int column = 0; column < m.size; column++) {
        matrix minor = m;
        minor.size--;
        for (int k = 0; k < minor.size * minor.size; k++)
            minor.at[k / minor.size][k % minor.size] =
                m.at[k / minor.size][k % minor.size + (k % minor.size >= column)];
        sum += ((minor.size + column) % 2 ? -1 : 1) * m.at[minor.size][column] * determinant(minor);
    }
    return sum;
}

static double largest_entry(matrix m)
{
    double largest = DBL_MIN;
    for (int k = 0; k < 16; k++)
        largest = fmax(largest, fabs(m.at[k / 4][k % 4]));
    return largest;
}

static void expect_matrix(matrix actual, matrix expected, double tolerance, const char *what)
{
    double scale = largest_entry(expected);
    for (int k = 0; k < 16; k++)
        EXPECT_CLOSE(actual.at[k / 4][k % 4] / scale, expected.at[k / 4][k % 4] / scale, tolerance, "%s", what);
}

static void expect_rotation(matrix m, double tolerance)
{
    expect_matrix(product(transposed(m), m), diagonal(NULL, m.size), tolerance, "orthogonality");
    EXPECT_CLOSE(determinant(m), 1, tolerance, "a rotation's determinant");
}

static void check_inverses(const double *in, const double *out, double tolerance)
{
    for (int size = 2; size <= 4; size++) {
        matrix m = take_matrix(&(const double *){in}, size), inverse = take_matrix(&out, size);
        expect_matrix(product(m, inverse), diagonal(NULL, size), tolerance * fmax(1, largest_entry(inverse)),
                      "inverse");
        EXPECT_CLOSE(*out++, determinant(m), tolerance, "determinant");
    }
}

static void inverses(void **state)
{
    (void)state;
    row_inputs inputs = random_inputs(-1, 1);
    check_values(ROW_KERNEL(inverses), &inputs, check_inverses);
    check_gradients(ROW_KERNEL(inverses), &inputs);
}

static void check_products(const double *in, const double *out, double tolerance)
{
    const double *a = in, *b = in + 3, *m = in + 6, length = sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2]);
    double expected[26] = {[24] = length, m[0] + m[4] + m[8] + a[0] * b[1] - a[1] * b[0]};
    for (size_t row = 0; row < 3; row++) {
        expected[row] = a[(row + 1) % 3] * b[(row + 2) % 3] - a[(row + 2) % 3] * b[(row + 1) % 3];
        expected[3 + row] = a[row] / length;
        expected[12 + row] = a[row] + (b[row] - a[row]) * in[15];
        for (size_t k = 0; k < 3; k++) {
            expected[6 + row] += m[3 * row + k] * a[k];
            expected[9 + row] += a[k] * m[3 * k + row];
            expected[25] += m[3 * row + k] * m[3 * row + k];
        }
        const double subtracted[3] = {a[row], b[row], m[3 + row]};
        for (size_t k = 0; k < 3; k++)
            expected[15 + 3 * row + k] = expected[6 + row] * b[k] - subtracted[k];
    }
    for (int k = 0; k < 26; k++)
        EXPECT_CLOSE(out[k], expected[k], tolerance, "output %d", k);
}

static void products(void **state)
{
    (void)state;
    row_inputs inputs = random_inputs(-1, 1);
    check_values(ROW_KERNEL(products), &inputs, check_products);
    check_gradients(ROW_KERNEL(products), &inputs);
}

static void kinks_follow_pytorch(void **state)
{
    (void)state;
    enum { CLAMP, LENGTH, NORMALIZE, ABS, SIGN, MAX, SMOOTHSTEP, LERP, CLAMP_VECTOR, STOPPED };
    static const struct {
        int output;
        double x, y, value, by_x, by_y;
    } cases[] = {{CLAMP, 0, 0, 0, 1, 0},
                 {CLAMP, 1, 0, 1, 1, 0},
                 {CLAMP, 1.5, 0, 1, 0, 0},
                 {CLAMP, -1, 0, 0, 0, 0},
                 {LENGTH, 0, 0, 0, 0, 0},
                 {LENGTH, 3, 4, 5, 0.6, 0.8},
                 {NORMALIZE, 0, 0, 0, 0, 0},
                 {NORMALIZE, 3, 4, 0.6, 0.128, -0.096},
                 {ABS, 0, 0, 0, 0, 0},
                 {ABS, -2, 0, 2, -1, 0},
                 {SIGN, 0, 0, 0, 0, 0},
                 {SIGN, -2, 0, -1, 0, 0},
                 {MAX, 2, 2, 2, 0.5, 0.5},
                 {MAX, 1, 2, 2, 0, 1},
                 {SMOOTHSTEP, -1, 0, 0, 0, 0},
                 {SMOOTHSTEP, 0.5, 0, 0.15625, 0.5625, 0},
                 {SMOOTHSTEP, 3, 0, 1, 0, 0},
                 {LERP, 0.25, 5, 2, 4, 0.25},
                 {CLAMP_VECTOR, 0, 2, 0.5, 0, 0},
                 {CLAMP_VECTOR, 0, -0.5, -0.5, 0, 1},
                 {STOPPED, 3, 0, 9, 3, 0}};
    enum { COUNT = sizeof cases / sizeof *cases };
    row_inputs inputs = {0}, gradient;
    row_outputs weights = {0};
    for (int k = 0; k < COUNT; k++) {
        inputs.rows[k][0] = cases[k].x;
        inputs.rows[k][1] = cases[k].y;
        weights.rows[k][cases[k].output] = 1;
    }
    for (int in_double = 0; in_double < 2; in_double++) {
        row_outputs outputs = run_rows(ROW_KERNEL(kinks), in_double, &inputs, &weights, &gradient);
        for (int k = 0; k < COUNT; k++) {
            EXPECT_CLOSE(outputs.rows[k][cases[k].output], cases[k].value, 1e-6, "value of case %d", k);
            EXPECT_CLOSE(gradient.rows[k][0], cases[k].by_x, 1e-6, "slope by x of case %d", k);
            EXPECT_CLOSE(gradient.rows[k][1], cases[k].by_y, 1e-6, "slope by y of case %d", k);
        }
    }
}

// y is right if the function takes it to x, to within what a few roundings of y would change.
static void expect_inverse(long double (*function)(long double), double x, double y, double slope, bool in_double)
{
    const double epsilon = in_double ? DBL_EPSILON : FLT_EPSILON;
    long double steepness = (function == erfl ? 1 : -1) * M_2_SQRTPI * expl(-(long double)y * y);
    long double residual =
        function == erfl && fabs(x) > 0.5 ? copysignl(1 - fabsl(x) - erfcl(fabs(y)), x) : function(y) - x;
    EXPECT_CLOSE((double)(residual / steepness / (y ? y : 1)), 0, 6 * epsilon, "the inverse at %g", x);
    if (fabsl(1 / steepness) < (in_double ? DBL_MAX : FLT_MAX) / 1000)
        EXPECT_CLOSE((double)(slope * steepness), 1, 16 * epsilon * (1 + y * y), "its slope at %g", x);
}

// Arguments for erfinv and erfcinv, out to the ends of their domains.
static row_inputs probabilities(bool in_double)
{
    row_inputs inputs = random_inputs(0, 1);
    for (int row = 0; row < ROWS; row++) {
        double *in = inputs.rows[row], depth = (double)row / (ROWS - 1);
        double small = exp2(-depth * (in_double ? 1074 : 149));
        double near_one = 1 - exp2(-1 - depth * (in_double ? 52 : 23));
        const double choices[3][2] = {
            {near_one, small}, {2 * in[0] - 1, 2 * in[1]}, {-sqrt(small), row % 2 ? 2 * near_one : small}};
        for (int k = 0; k < 2; k++) {
            volatile float narrow =
                (float)choices[row % 3][k]; // GCC 12 drops a vectorised rounding that is widened again
            in[k] = in_double ? choices[row % 3][k] : narrow;
        }
    }
    return inputs;
}

static void inverse_error_functions(void **state)
{
    (void)state;
    row_outputs weights = {0};
    for (int row = 0; row < ROWS; row++)
        weights.rows[row][0] = weights.rows[row][1] = 1;
    for (int in_double = 0; in_double < 2; in_double++) {
        row_inputs inputs = probabilities(in_double), gradient;
        row_outputs outputs = run_rows(ROW_KERNEL(inverse_errors), in_double, &inputs, &weights, &gradient);
        for (int row = 0; row < ROWS; row++)
            for (int k = 0; k < 2; k++)
                expect_inverse(k ? erfcl : erfl, inputs.rows[row][k], outputs.rows[row][k], gradient.rows[row][k],
                               in_double);

        inputs = (row_inputs){{{1, 0}, {-1, 2}, {1.5, -1}, {NAN, 3}}};
        outputs = run_rows(ROW_KERNEL(inverse_errors), in_double, &inputs, NULL, NULL);
        for (int k = 0; k < 2; k++)
            assert_true(outputs.rows[0][k] == INFINITY && outputs.rows[1][k] == -INFINITY &&
                        isnan(outputs.rows[2][k]) && isnan(outputs.rows[3][k]));
    }
}

static void check_factors(int size, const double *in, const double *out, double tolerance)
{
    matrix m = take_matrix(&in, size), u = take_matrix(&out, size);
    const double *values = out;
    out += size;
    matrix v = take_matrix(&out, size);
    expect_rotation(u, tolerance);
    expect_rotation(v, tolerance);
    expect_matrix(product(product(u, diagonal(values, size)), transposed(v)), m, tolerance, "singular values");
    for (int k = 1; k < size; k++)
        assert_true(values[k - 1] >= fabs(values[k]) - tolerance * values[0]);

    values = out;
    out += size;
    v = take_matrix(&out, size);
    matrix symmetric = m;
    for (int k = 0; k < 16; k++)
        symmetric.at[k / 4][k % 4] = m.at[k / 4][k % 4] / 2 + m.at[k % 4][k / 4] / 2;
    expect_rotation(v, tolerance);
    expect_matrix(product(product(v, diagonal(values, size)), transposed(v)), symmetric, tolerance, "eigenvalues");
    for (int k = 1; k < size; k++)
        assert_true(values[k - 1] >= values[k] - tolerance * largest_entry(m));
}

static void check_factors2(const double *in, const double *out, double tolerance)
{
    check_factors(2, in, out, tolerance);
}

static void check_factors3(const double *in, const double *out, double tolerance)
{
    check_factors(3, in, out, tolerance);
}

static void decompositions(void **state)
{
    (void)state;
    row_inputs inputs = random_inputs(-1, 1);
    check_gradients(ROW_KERNEL(factors2), &inputs);
    check_gradients(ROW_KERNEL(factors3), &inputs);
    static const double awkward[][9] = {{0},
                                        {1, 0, 0, 1},
                                        {1, 0, 0, 0, 1, 0, 0, 0, 1},
                                        {-1, 0, 0, 0, -1, 0, 0, 0, -1},
                                        {0, 1, 1, 0},
                                        {0, 0, 1, 0, 1, 0, 1, 0, 0},
                                        {1, 1, 1, 1, 1, 1, 1, 1, 1},
                                        {1, 2, 3, 4, 5, 6, 7, 8, 9},
                                        {0, 0, 0, 0, 0, 0, 0, 0, -2},
                                        {0x1p-20, 0, 0, 0, 1, 0, 0, 0, 0x1p20},
                                        {0x1p100, 0x1p99, 0, -0x1p100, 0x1p98, 0x1p100, 0, 0x1p97, 0x1p100},
                                        {0x1p-100, 0x1p-99, 0, -0x1p-100, 0x1p-98, 0x1p-100, 0, 0x1p-97, 0x1p-100}};
    for (size_t k = 0; k < sizeof awkward / sizeof *awkward; k++)
        memcpy(inputs.rows[k], awkward[k], sizeof awkward[k]);
    check_values(ROW_KERNEL(factors2), &inputs, check_factors2);
    check_values(ROW_KERNEL(factors3), &inputs, check_factors3);
}

// Rodrigues' formula.
static matrix rotation_by(const double *turn)
{
    double angle = sqrt(turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2]);
    matrix skew = {3, {{0, -turn[2], turn[1]}, {turn[2], 0, -turn[0]}, {-turn[1], turn[0], 0}}};
    matrix square = product(skew, skew), m = diagonal(NULL, 3);
    for (int k = 0; k < 9 && angle; k++)
        m.at[k / 3][k % 3] +=
            sin(angle) / angle * skew.at[k / 3][k % 3] + 2 * pow(sin(angle / 2) / angle, 2) * square.at[k / 3][k % 3];
    return m;
}

static void check_invariants(int size, const double *in, const double *out, double tolerance)
{
    matrix m = take_matrix(&in, size), rotation = take_matrix(&out, size), stretch = take_matrix(&out, size);
    expect_rotation(rotation, tolerance);
    expect_matrix(stretch, transposed(stretch), 0, "symmetry");
    expect_matrix(product(rotation, stretch), m, tolerance, "polar factors");
    expect_matrix(take_matrix(&out, size), rotation, tolerance, "u v'");
    expect_matrix(take_matrix(&out, size), product(product(m, transposed(m)), m), tolerance, "cubed values");
}

static void check_invariants2(const double *in, const double *out, double tolerance)
{
    check_invariants(2, in, out, tolerance);
}

static void check_invariants3(const double *in, const double *out, double tolerance)
{
    check_invariants(3, in, out, tolerance);
}

static void gradients_at_repeated_singular_values(void **state)
{
    (void)state;
    static const double spectra[][3] = {{1, 1, 1}, {2, 2, 1}, {0.5, 0.5, 3}, {2, 1, 1}, {1, 2, 3}};
    for (int size = 2; size <= 3; size++) {
        row_inputs inputs = random_inputs(-2, 2);
        for (int row = 0; row < ROWS; row++) {
            double *in = inputs.rows[row], left[3] = {0}, right[3] = {0};
            for (int k = size == 2 ? 2 : 0; k < 3 && row >= 5; k++) {
                left[k] = in[k];
                right[k] = in[k + 3];
            }
            matrix m = product(product(rotation_by(left), diagonal(spectra[row % 5], 3)), rotation_by(right));
            for (int k = 0; k < size * size; k++)
                in[k] = m.at[k / size][k % size];
        }
        row_kernel kernel = size == 2 ? ROW_KERNEL(invariants2) : ROW_KERNEL(invariants3);
        check_values(kernel, &inputs, size == 2 ? check_invariants2 : check_invariants3);
        check_gradients(kernel, &inputs);
    }
}

// m v + shift
static void move(matrix m, const double *v, const double *shift, double *result)
{
    for (int k = 0; k < 3; k++)
        result[k] = m.at[k][0] * v[0] + m.at[k][1] * v[1] + m.at[k][2] * v[2] + (shift ? shift[k] : 0);
}

static void check_rotations(const double *in, const double *out, double tolerance)
{
    const double *point = in + 6, *shift = in + 9;
    matrix a = rotation_by(in), b = rotation_by(in + 3);
    double expected[22] = {[21] = 1}, between[3], back[3];
    move(a, point, NULL, expected);
    move(product(a, b), point, NULL, expected + 3);
    move(b, shift, point, between);
    move(a, between, shift, expected + 12);
    move(transposed(a), shift, NULL, back);
    move(a, point, shift, expected + 18);
    for (int k = 0; k < 3; k++) {
        expected[6 + k] = in[k];
        expected[9 + k] = in[k] * in[12];
        expected[15 + k] = point[k] - back[k];
    }
    for (int k = 0; k < 22; k++)
        EXPECT_CLOSE(out[k], expected[k], tolerance, "output %d", k);
}

static void check_axes_and_angles(const double *in, const double *out, double tolerance)
{
    double angle = sqrt(in[0] * in[0] + in[1] * in[1] + in[2] * in[2]);
    EXPECT_CLOSE(out[3], cos(angle / 2), tolerance, "the real part");
    for (int k = 0; k < 3; k++) {
        EXPECT_CLOSE(out[k], in[k] / angle * sin(angle / 2), tolerance, "component %d", k);
        EXPECT_CLOSE(out[4 + k], in[k], tolerance, "the axis times the angle");
    }
}

static void rotations(void **state)
{
    (void)state;
    row_inputs inputs = random_inputs(-1.75, 1.75); // every angle is below pi
    check_values(ROW_KERNEL(axes_and_angles), &inputs, check_axes_and_angles);
    check_gradients(ROW_KERNEL(axes_and_angles), &inputs);
    static const double special[][3] = {{0}, {0x1p-12}, {0.125, 0.0625}, {3.125}, {0, -3.125}, {0, 0, 3.125}};
    for (int row = 0; row < ROWS; row++) {
        inputs.rows[row][12] /= 2;
        if (row < (int)(sizeof special / sizeof *special))
            memcpy(inputs.rows[row], special[row], sizeof *special);
    }
    check_values(ROW_KERNEL(rotations), &inputs, check_rotations);
    check_gradients(ROW_KERNEL(rotations), &inputs);
}

// Within four standard errors.
static void expect_mean(const double *draws, int count, int power, double mean, double variance)
{
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += pow(draws[(size_t)4 * k], power);
    EXPECT_CLOSE(sum / count - mean, 0, 4 * sqrt(variance / count), "the mean of power %d", power);
}

static void random_streams(void **state)
{
    (void)state;
    enum { COUNT = 50000 };
    static uint64_t bits[COUNT];
    static double draws[4 * COUNT];
    wf_context *context = wf_context_create(NULL);
    wf_array *raw = wf_zeros(context, WF_U64, WF_SHAPE(COUNT)), *shaped = wf_zeros(context, WF_VEC4D, WF_SHAPE(COUNT));
    for (uint64_t seed = 0; seed < 2; seed++) {
        random_numbers(context, WF_SHAPE(COUNT), seed, raw, shaped);
        wf_read(raw, bits, sizeof bits);
        wf_read(shaped, draws, sizeof draws);
        expect_no_error(context);
        // SplitMix64 from a state of zero begins so.
        assert_int_equal(bits[0] == 0xE220A8397B1DCDAF && bits[1] == 0x6E789E6AA1B965F4, seed == 0);
        for (size_t k = 0; k < COUNT; k++)
            assert_true(draws[4 * k] == ldexp((double)(bits[k] >> 40U), -24) &&
                        draws[4 * k + 1] == ldexp((double)(bits[k] >> 11U), -53));
        for (int precision = 0; precision < 2; precision++) {
            expect_mean(draws + precision, COUNT, 1, 0.5, 1.0 / 12);
            expect_mean(draws + 2 + precision, COUNT, 1, 0, 1);
            expect_mean(draws + 2 + precision, COUNT, 2, 1, 2);
            expect_mean(draws + 2 + precision, COUNT, 4, 3, 96);
        }
    }
    wf_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inverses),
        cmocka_unit_test(products),
        cmocka_unit_test(kinks_follow_pytorch),
        cmocka_unit_test(inverse_error_functions),
        cmocka_unit_test(decompositions),
        cmocka_unit_test(gradients_at_repeated_singular_values),
        cmocka_unit_test(rotations),
        cmocka_unit_test(random_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
