// An array as the row-major sequence of its scalars, one at a time and on the host.
#ifndef WEFT_ARRAY_SCALARS_H
#define WEFT_ARRAY_SCALARS_H

#include "array/dtype.h"
#include "array/layout.h"

// One scalar of an array.
struct spot {
    int64_t offset;
    wf_scalar scalar;
};

int64_t weft_scalars_in(wf_dtype dtype);

// Of a scalar within an element.
struct spot weft_spot_in_element(wf_dtype dtype, int64_t index);

// Of the scalar at this position in the row-major sequence of a layout's scalars.
struct spot weft_spot_in_layout(const struct layout *layout, int64_t index);

static inline int64_t layout_scalars(const struct layout *layout)
{
    return weft_layout_count(layout) * weft_scalars_in(layout->dtype);
}

// A scalar that is not floating-point reads as 0, and is not written.
double weft_read_real(const char *bytes, struct spot spot);
void weft_write_real(char *bytes, struct spot spot, double value);

#endif
