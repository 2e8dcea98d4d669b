// What a storage holds on the reference device.
#ifndef WEFT_CHECK_IMAGE_H
#define WEFT_CHECK_IMAGE_H

#include "array/array.h"
#include "array/scalars.h"
#include "check/number.h"
#include "core/heap.h"
#include "core/map.h"

// Integers are in `bytes`, and so is a floating-point scalar until it is written or moved. A zeroed one is closed.
struct image {
    wf_context *context;
    char *bytes;
    int64_t size;
    struct map numbers; // from an offset to its struct number
    struct heap heap;   // of the numbers
};

// With a copy of `bytes`, or with zeros if that is NULL. If it stays closed, there is an error on the context.
void weft_image_open(wf_context *context, struct image *image, int64_t size, const char *bytes);
void weft_image_close(struct image *image);

// The number at the offset of a floating-point scalar, to be changed in place. NULL leaves an error on the context.
struct number *weft_image_number(struct image *image, int64_t offset, wf_scalar scalar);

void weft_image_read(const struct image *image, int64_t offset, wf_scalar scalar, struct number *number);

// The number is floating-point if the scalar is. Running out of memory leaves an error on the context.
void weft_image_write(struct image *image, struct arithmetic *arithmetic, int64_t offset, wf_scalar scalar,
                      const struct number *number);

// Drops the numbers, after rounding them into `bytes` if `keeps` is set.
void weft_image_settle(struct image *image, bool keeps);

// The sum, over the scalars that have moved, of the move times the scalar in `weights`, which stands for a range of the
// image's bytes. A weight of zero wins over any move.
double weft_image_weigh(const struct image *image, const char *weights, struct range range);

#endif
