// What a storage holds on the reference device.
#ifndef WEFT_CHECK_IMAGE_H
#define WEFT_CHECK_IMAGE_H

#include "array/array.h"
#include "check/number.h"
#include "core/heap.h"
#include "core/map.h"

// Integers are in `bytes`, and so is a floating-point scalar until it is written or moved. A zeroed one is closed.
struct image {
    wf_context *context;
    char *bytes;
    int64_t size;
    struct map numbers; // from an offset to its struct number
    struct heap heap;
};

void weft_image_close(struct image *image);

// The number at the offset of a floating-point scalar, to be changed in place. NULL leaves an error on the context.
struct number *weft_image_number(struct image *image, int64_t offset, wf_scalar scalar);

void weft_image_read(const struct image *image, int64_t offset, wf_scalar scalar, struct number *number);

// The number is floating-point if the scalar is. Running out of memory leaves an error on the context.
void weft_image_write(struct image *image, struct arithmetic *arithmetic, int64_t offset, wf_scalar scalar,
                      const struct number *number);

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

#endif
