// Runs a random program without Weft: plain loops over the kernels that the C compiler built.
#include "program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void put_scalar(element type, void *memory, int position, double value)
{
    if (type.kind == KIND_INT)
        ((int *)memory)[position] = (int)value;
    else if (type.is_double)
        ((double *)memory)[position] = value;
    else
        ((float *)memory)[position] = (float)value;
}

double get_scalar(element type, const void *memory, int position)
{
    if (type.kind == KIND_INT)
        return ((const int *)memory)[position];
    return type.is_double ? ((const double *)memory)[position] : ((const float *)memory)[position];
}

// Clang pads a vector of three, and keeps a matrix by columns.
static int native_position(element type, int index, int scalar)
{
    return index * (type.kind == KIND_VEC3 ? 4 : scalars_in(type)) +
           (type.kind == KIND_MAT22 ? scalar % 2 * 2 + scalar / 2 : scalar);
}

static void *pack(const program *whole, const view *from, const double *scalars, uint64_t *jolt)
{
    element type = from->element;
    void *memory = aligned_alloc(sizeof(double[4]), (size_t)view_count(from) * sizeof(double[4]));
    double unit = type.kind == KIND_INT ? 0 : type.is_double ? 0x1p-50 : 0x1p-21;
    for (int k = 0; k < view_count(from); k++) {
        for (int c = 0; c < scalars_in(type); c++) {
            double value = scalars ? scalars[view_offset(whole, from, k) + c] : 0;
            put_scalar(type, memory, native_position(type, k, c),
                       jolt ? value + unit * value * (2 * random_unit(jolt) - 1) : value);
        }
    }
    return memory;
}

static void unpack(const program *whole, const view *to, void *memory, double *scalars, bool adds)
{
    for (int k = 0; k < view_count(to); k++) {
        for (int c = 0; c < scalars_in(to->element); c++) {
            double *target = &scalars[view_offset(whole, to, k) + c];
            int position = native_position(to->element, k, c);
            if (adds)
                put_scalar(to->element, memory, position, *target + get_scalar(to->element, memory, position));
            *target = get_scalar(to->element, memory, position);
        }
    }
}

// Each array is copied, so an input shows its contents from before the launch. A sum's view may repeat elements.
static void launch(const program *whole, const step *self, double *scalars, const double *found, uint64_t *jolt)
{
    void *arrays[MOST_PARAMETERS];
    for (int k = 0; k < self->view_count; k++) {
        role role = self->kernel->parameters[k].role;
        arrays[k] = pack(whole, &self->views[k],
                         role == ROLE_ADD              ? NULL
                         : role == ROLE_SLOTS && found ? found
                                                       : scalars,
                         jolt);
    }
    for (int i = 0; i < self->grid[0]; i++)
        for (int j = 0; j < self->grid[1]; j++)
            self->kernel->native(arrays, &self->values, i, j);
    for (int k = 0; k < self->view_count; k++) {
        role role = self->kernel->parameters[k].role;
        if (role != ROLE_READ)
            unpack(whole, &self->views[k], arrays[k], scalars, role == ROLE_ADD);
        free(arrays[k]);
    }
}

void run_model(const program *self, const double *found, uint64_t jolt, double *last)
{
    memcpy(last, self->first, (size_t)self->scalar_count * sizeof *last);
    for (const step *next = self->steps; next < self->steps + self->step_count; next++) {
        const view *target = next->views;
        if (next->is_dropped)
            continue;
        if (next->action == LAUNCH) {
            launch(self, next, last, found, jolt ? &jolt : NULL);
        } else if (next->action == COPY) {
            void *source = pack(self, target + 1, last, NULL);
            unpack(self, target, source, last, false);
            free(source);
        } else {
            for (int k = 0; k < view_count(target); k++)
                for (int c = 0; c < scalars_in(target->element); c++)
                    last[view_offset(self, target, k) + c] = next->values.factor;
        }
    }
}
