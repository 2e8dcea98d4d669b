// Pointers. See ../programs.h.
// NOLINTBEGIN: these use on purpose what a linter objects to.

static void mix(double *a, double *b)
{
    *a += *b;
    *b *= *a;
}

PROGRAM(aliases)
{
    double a = x[0], b = x[1], c[2] = {x[2], x[3]};
    mix(&a, &a);
    mix(&a, lane & 1 ? &a : &b);
    mix(&c[lane / 2 % 2], lane & 4 ? c + 1 : &b);
    return a + 2 * b + 3 * c[0] + 5 * c[1];
}

static double total(const double *next, const double *end)
{
    double sum = 0;
    while (next != end)
        sum = sum * 0.5 + *next++;
    return sum;
}

static const double *largest(const double *items, size_t count)
{
    const double *best = NULL;
    for (const double *item = items; item < items + count; ++item)
        if (!best || *item > *best)
            best = item;
    return best;
}

PROGRAM(walks)
{
    double squares[INPUTS];
    for (double *out = &squares[INPUTS]; out-- > squares + 1;)
        *out = x[out - squares] * x[out - squares];
    0 [squares] = 1;
    const double *source = lane & 1 ? squares : x, *best = largest(source, (size_t)lane % 5), *middle = &source[2];
    middle -= lane / 2 % 2;
    return total(source + lane % 3, source + INPUTS) + (best ? *best * (double)(best - source + 1) : 7) + middle[-1] +
           (best == middle) + 2 * (source == x);
}

PROGRAM(double_buffering)
{
    double first[3] = {x[0], x[1], x[2]}, second[3], *now = first, *next = second;
    for (int step = 0; step < lane % 5; step++) {
        for (int k = 0; k < 3; k++)
            next[k] = now[k] * now[(k + 1) % 3] + x[3];
        double *spare = now;
        now = next;
        next = spare;
    }
    return now[0] + 2 * now[2] + first[1];
}

typedef struct node {
    double value;
    struct node *next;
} node;

static void step_along(node **cursor)
{
    *cursor = (*cursor)->next;
}

PROGRAM(linked_list)
{
    node c = {x[2], NULL}, b = {x[1], &c}, a = {x[0], lane & 1 ? &b : &c};
    double *parts[] = {&a.value, &b.value, &c.value}, sum = 0;
    *parts[lane % 3] *= x[3];
    for (node *cursor = &a; cursor; step_along(&cursor))
        sum = sum * cursor->value + 1;
    return sum;
}

static double corner(int rows, int columns, double cells[rows][columns])
{
    double(*last)[columns] = &cells[rows - 1];
    return (*last)[columns - 1] * cells[0][0];
}

PROGRAM(rows)
{
    double cells[3][2] = {{x[0], x[1]}, {x[2], x[3]}, {2, 3}}, (*row)[2] = cells + lane % 3;
    row[0][lane / 3 % 2] *= x[1];
    return corner(1 + lane % 2, 2, cells + lane / 2 % 2) + **row;
}

// NOLINTEND
