// Named tables of doubles, and their passage into Weft's arrays.
#include "problem.h"

#include "testing.h"
#include <stdlib.h>
#include <string.h>

double uniform(problem *p, double low, double high)
{
    p->random_state = p->random_state * 6364136223846793005U + 1442695040888963407U;
    return (float)(low + (high - low) * (double)(p->random_state >> 11) * 0x1p-53);
}

double *zeros(size_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    if (!values)
        abort();
    return values;
}

double *add_table(problem *p, const char *name, wf_shape shape, int width)
{
    assert_true(p->table_count < SCENE_MAX_ENTRIES);
    size_t count = width;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.extent[axis];
    p->tables[p->table_count] = (table){name, shape, count, zeros(count)};
    return p->tables[p->table_count++].values;
}

double *add_uniform(problem *p, const char *name, wf_shape shape, int width, double low, double high)
{
    double *values = add_table(p, name, shape, width);
    size_t count = table_of(p, name)->count;
    for (size_t k = 0; k < count; k++)
        values[k] = uniform(p, low, high);
    return values;
}

void add_number(problem *p, const char *name, double value)
{
    *add_table(p, name, WF_SHAPE(1), 1) = value;
}

void round_to_float(problem *p)
{
    for (table *t = p->tables; t < p->tables + p->table_count; t++)
        for (size_t k = 0; k < t->count; k++)
            t->values[k] = (float)t->values[k];
}

void problem_free(problem *p)
{
    for (int k = 0; k < p->table_count; k++)
        free(p->tables[k].values);
}

const table *table_of(const problem *p, const char *name)
{
    for (const table *t = p->tables; t < p->tables + p->table_count; t++)
        if (strcmp(t->name, name) == 0)
            return t;
    fail_msg("the problem has no input called %s", name);
    abort();
}

double number_of(const problem *p, const char *name)
{
    return table_of(p, name)->values[0];
}

double *copy_of(const problem *p, const char *name)
{
    const table *t = table_of(p, name);
    return memcpy(zeros(t->count), t->values, t->count * sizeof *t->values);
}

double misfit(const problem *p, const double *state)
{
    const table *target = table_of(p, "target");
    long double sum = 0;
    for (size_t k = 0; k < target->count; k++)
        sum += (state[k] - target->values[k]) * (state[k] - target->values[k]);
    return (double)sum;
}

wf_array *load_table(wf_context *ctx, wf_dtype dtype, const char *name, const void *source)
{
    const table *t = table_of(source, name);
    union {
        int32_t integer;
        float real;
    } *elements = test_calloc(t->count, sizeof *elements);
    for (size_t k = 0; k < t->count; k++) {
        if (dtype == WF_I32)
            elements[k].integer = (int32_t)t->values[k];
        else
            elements[k].real = (float)t->values[k];
    }
    wf_array *array = wf_zeros(ctx, dtype, t->shape);
    wf_write(array, elements, t->count * sizeof *elements);
    test_free(elements);
    return array;
}
