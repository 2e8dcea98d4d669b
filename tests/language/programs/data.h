// Integers, arrays, structs, tables and initialisers. See ../programs.h.
// NOLINTBEGIN: these use on purpose what a linter objects to.

PROGRAM(narrow_integers)
{
    int8_t a = (int8_t)(lane * 37);
    uint8_t b = (uint8_t)(lane * 91 + 200);
    int16_t c = (int16_t)(lane * 4001);
    uint16_t d = (uint16_t)-lane;
    bool flag = lane & 6;
    a += 100;
    b -= 77;
    b <<= lane % 3;
    c >>= 2;
    c *= -7;
    d /= 3;
    d++;
    a--;
    a ^= (int8_t)~b;
    flag += lane & 1;
    int16_t scaled = (int16_t)lane;
    scaled *= 2.75;
    char letter = 'a' + lane % 26;
    return x[0] * (a + 3 * b + 5 * c + 7 * d + 11 * flag + scaled + letter + (a < b) + (uint8_t)(x[1] * 200));
}

PROGRAM(wide_integers)
{
    int s = lane - 20;
    unsigned u = 0x9E3779B9U * (unsigned)lane;
    int64_t big = (int64_t)s * 3000000007;
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t k = 0; k < (size_t)lane % 4; k++)
        hash = (hash ^ u) * 0x100000001B3U;
    double sum = s / 3 + s % 3 + (s >> 1) + u / 7 % 1000 + (u >> 29) + ((unsigned)s < u);
    sum += (double)(big / 1000003 % 977) + (double)(big >> 33) + (double)(hash % 1009) + (double)(hash >> 60);
    sum += (double)u * 1e-9 + (double)hash * 1e-19 + (1ULL << (lane % 64) > u) + abs(s) + (double)labs(big) * 1e-10;
    return (x[u % INPUTS] + 3 * x[hash & 3]) * sum;
}

PROGRAM(local_arrays)
{
    double grid[3][4] = {{x[0]}, {1, x[1]}}, history[8];
    for (int k = 0; k < 8; k++)
        history[k] = k ? history[k - 1] * x[k % INPUTS] : 1;
    for (int k = 0; k < lane % 5; k++) {
        double scratch[100] = {[3] = x[2]};
        scratch[(lane + k) % 5] += history[(lane * k) % 8];
        grid[(lane + k) % 3][k] += scratch[3] * scratch[lane % 5] + scratch[99];
    }
    double sum = 0;
    for (int k = 0; k < 12; k++)
        sum = sum * 0.5 + grid[k / 4][k % 4];
    return sum + (double[]){x[3], 2, x[0]}[lane % 3] * (sizeof history / sizeof history[0]);
}

PROGRAM(sorting)
{
    double sorted[INPUTS];
    for (int k = 0; k < INPUTS; k++) {
        int slot = k;
        for (; slot > 0 && sorted[slot - 1] > x[k]; slot--)
            sorted[slot] = sorted[slot - 1];
        sorted[slot] = x[k];
    }
    return sorted[0] + 3 * sorted[lane % INPUTS] * sorted[3];
}

typedef struct inner {
    uint8_t tag;
    double weights[2];
} inner;

typedef struct outer {
    int count;
    inner parts[3];
    double bias;
} outer;

static inner blended(inner a, inner b)
{
    a.weights[b.tag % 2] *= b.weights[1];
    a.tag += 200;
    return a;
}

PROGRAM(structs)
{
    outer all[2] = {{1, {{1, {x[0], x[1]}}, {2, {x[2], 2}}, {100, {3, x[3]}}}, 0.5}};
    all[1] = all[0];
    all[lane % 2].parts[lane % 3] = blended(all[1].parts[2], all[0].parts[lane / 3 % 3]);
    all[1].parts[lane / 2 % 3].weights[lane % 2] += x[1] * x[2];
    outer chosen = lane & 4 ? all[0] : all[1];
    double sum = chosen.bias + sizeof(outer) + blended(chosen.parts[0], chosen.parts[1]).weights[lane % 2];
    for (int k = 0; k < 3; k++)
        sum = sum * 0.7 + chosen.parts[k].weights[0] * chosen.parts[k].weights[1] + chosen.parts[k].tag;
    return sum;
}

static const double coefficients[][3] = {{1, 1.0 / 3, -2}, {4, 5}, [3] = {7, 8, 9}};
static const inner presets[] = {{.weights = {1.5, 2.5}}, {7, {[1] = -1}}};
enum { ROWS = sizeof coefficients / sizeof *coefficients };

PROGRAM(tables)
{
    static const int8_t steps[] = {-1, 0, 1, -128};
    const double scale = 1.0 / ROWS, local[] = {0.5, 0.25, scale};
    const double *row = coefficients[lane % ROWS];
    inner preset = presets[lane % 2];
    return (row[0] + x[0] * (row[1] + x[0] * row[2])) * local[lane % 3] + steps[lane % 4] * x[1] +
           preset.weights[1] * x[2] + preset.tag;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Woverride-init"
PROGRAM(initializers)
{
    inner whole = {9, x[3], x[2]};
    outer cases[] = {
        2,
        1,
        x[0],
        x[1],
        whole,
        3,
        {4},
        5.5,
        {.parts[1].weights[1] = x[0], 6, x[1], .count = 7, {{8}}},
        [3].parts[2] = whole,
        x[1],
        [2] = {.bias = 1, .parts = {[1] = {.tag = 3}, 4, x[2]}, x[3]},
    };
    double plain = {x[0]};
    outer chosen = cases[lane % 4];
    double sum = plain + chosen.count + 2 * chosen.bias + sizeof cases;
    for (int k = 0; k < 3; k++)
        sum += (k + 3) * (chosen.parts[k].tag + 5 * chosen.parts[k].weights[0] + 11 * chosen.parts[k].weights[1]);
    return sum;
}
#pragma GCC diagnostic pop

PROGRAM(standard_functions)
{
    double y = (x[0] - 0.5) * lane, whole, sine, cosine, odd = lane % 3 ? y : lane % 2 ? -INFINITY : NAN;
    sincos(y, &sine, &cosine);
    double sum = modf(y, &whole) + 2 * whole + sine * cosine + fdim(x[1], x[2]) + remainder(y, x[3]);
    sum += ldexp(x[1], lane % 9 - 4) + lround(y) + lrint(y) + nearbyint(y) + exp10(x[2]) + M_PI;
    return sum + !!isnan(odd) + 2 * !!isinf(odd) + 4 * !!isfinite(odd) + 8 * !!signbit(y) + 16 * !!isnormal(odd);
}

// NOLINTEND
