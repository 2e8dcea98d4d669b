// Control flow. See ../programs.h.
// NOLINTBEGIN: these use on purpose what a linter objects to.

PROGRAM(loops)
{
    double sum = x[0];
    int k = lane % 5;
    while (k-- > 0)
        sum = sin(sum) + x[1];
    do
        sum *= x[2];
    while (++k < lane % 3);
    for (; k < 4;)
        sum += k++ * x[3];
    for (k = 0;; k++)
        if (k * k > lane)
            break;
    for (int a = 0, b = lane % 7; a < b; a++, b--)
        sum += x[a] * b;
    return sum * k;
}

PROGRAM(jumps)
{
    double sum = 0;
    int outer;
    for (outer = 0; outer < 5; outer++) {
        if (outer == lane % 4)
            continue;
        for (int inner = 0; inner <= outer; inner++) {
            if (inner + outer == lane % 9)
                break;
            if ((inner ^ lane) % 3 == 0) {
                if (lane % 11 == outer)
                    return sum * x[3] + inner;
                sum += 1;
                continue;
            }
            sum = sum * x[0] + x[inner % INPUTS];
        }
        if (outer > lane % 6)
            break;
        sum -= x[2];
    }
    int k = 0;
    do {
        if (++k == lane % 3)
            continue;
        sum *= x[1];
    } while (k < 2);
    return sum + outer;
}

enum colour { RED, GREEN = 4, BLUE, BELOW = -1 };

static double shade(enum colour colour, double x)
{
    switch (colour) {
    case RED:
        return x * x;
    case GREEN:
    case BLUE:
        return exp(x);
    default:
        return -x;
    }
}

PROGRAM(switches)
{
    double sum = x[0];
    for (int k = 0; k < 3; k++) {
        switch ((lane + k * k) % 8) {
            double late;
        case 0:
            sum *= x[1];
            __attribute__((fallthrough));
        default:
            sum += x[2];
            if (lane & 8)
                break;
            __attribute__((fallthrough));
        case 2:
        case 3: {
            late = sum * x[3];
            switch (lane & 3) {
            case 1:
                continue;
            case 2:
                late += 5;
            }
            sum = late;
            break;
        }
        case 5:
            if (k == 2)
                return sum;
            __attribute__((fallthrough));
        case 7:
            sum = cos(sum);
        }
        sum += 0.25;
    }
    switch (lane)
    case 1:
        sum++;
    return sum + shade((enum colour)(lane % 7 - 1), x[1]);
}

static bool noted(int *count, bool answer)
{
    ++*count;
    return answer;
}

PROGRAM(short_circuits)
{
    int count = 0, divisor = lane % 3, at = lane % 6;
    double y = x[0], z;
    if (noted(&count, lane & 1) && (noted(&count, lane & 2) || (y *= x[1]) > 0.4))
        y += 3;
    if (divisor && 7 / divisor > 3)
        y *= 2;
    if (at < INPUTS && (z = x[at]) > 0.5)
        y += z * z;
    y += lane & 4 ? (count++, x[2] * y) : lane & 8 ? x[3] : (y > 1) + !divisor;
    lane & 16 ? (void)count++ : (void)0;
    return y * count + (lane > 3 || lane < 1) + (x[0] && divisor);
}

static double root(double square)
{
    double guess = 1;
    while (true) {
        double next = (guess + square / guess) / 2;
        if (fabs(next - guess) < 1e-13)
            return next;
        guess = next;
    }
}

static void clip(double *value, double limit)
{
    if (*value < limit)
        return;
    *value = limit * limit;
}

#define LARGER(a, b)               \
    __extension__({                \
        __typeof__(a) first = (a); \
        first > (b) ? first : (b); \
    })
#define SINE(x) _Generic((x), float: sinf, default: sin)(x)

PROGRAM(calls)
{
    double y = root(root(x[0] + lane) + root(x[1]));
    clip(&y, x[2] + 1.5);
    return LARGER(x[2], x[3]) * SINE(y);
}

// NOLINTEND
