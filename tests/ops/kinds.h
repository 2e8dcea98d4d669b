// Random arrays of every kind, each beside a naive model of its values and of their two derivatives along one
// direction.
#ifndef WEFT_TESTS_KINDS_H
#define WEFT_TESTS_KINDS_H

#include "fixture.h"

enum kind { PACKED, SLICED, TRANSPOSED, INDEXED, FIELD, PITCHED, BUCKETED, INDEXED_BUCKETS, BROADCAST, KIND_COUNT };

struct dual {
    double value, tangent, curvature;
};

// A marked array, and a view of it.
struct subject {
    wf_array *whole, *view;
    int64_t width, scalars; // in an element, and in `whole`
    struct dual *model;
    double *first_tangents;
    wf_shape shape;
    int64_t *steps[WF_MAX_RANK]; // what each index adds to the position in `whole`
    void *memory[8];
    wf_member members[2];
    wf_type record;
};

// Its values are small integers. Unless it is to be written, its indices may repeat.
void make_subject(struct subject *subject, uint64_t *seed, enum kind kind, wf_dtype dtype, wf_shape shape,
                  bool is_written);

// Call it once the context is gone.
void free_subject(struct subject *subject);

// One of the view's scalars, counting in row-major order.
struct dual *model_of(const struct subject *subject, int64_t scalar);

// These two take packed doubles, whatever the array's precision.
void write_numbers(wf_array *array, const double *numbers);
void read_numbers(wf_array *array, double *numbers);

#endif
