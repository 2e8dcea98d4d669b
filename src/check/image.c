// The reference device's memory.
#include "check/image.h"

void weft_image_close(struct image *image)
{
    if (!image->context)
        return;
    weft_map_clear(image->context, &image->numbers);
    weft_heap_clear(image->context, &image->heap);
    *image = (struct image){0};
}

static struct number *number_at(int64_t address)
{
    return (struct number *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr): a map holds only integers
}

struct number *weft_image_number(struct image *image, int64_t offset, wf_scalar scalar)
{
    struct number *number = number_at(weft_map_find(&image->numbers, offset));
    if (number)
        return number;
    number = weft_heap_allocate(image->context, &image->heap, 1, sizeof *number);
    int64_t *entry = number ? weft_map_enter(image->context, &image->numbers, offset) : NULL;
    if (!entry)
        return NULL;
    *entry = (intptr_t)number;
    weft_number_start(number, scalar);
    weft_number_load(number, scalar, image->bytes + offset);
    return number;
}

void weft_image_read(const struct image *image, int64_t offset, wf_scalar scalar, struct number *number)
{
    const struct number *held = ir_is_real(scalar) ? number_at(weft_map_find(&image->numbers, offset)) : NULL;
    if (held)
        weft_number_copy(number, held);
    else
        weft_number_load(number, scalar, image->bytes + offset);
}

void weft_image_write(struct image *image, struct arithmetic *arithmetic, int64_t offset, wf_scalar scalar,
                      const struct number *number)
{
    if (!ir_is_real(scalar)) {
        weft_number_store(number, scalar, image->bytes + offset);
        return;
    }
    struct number *held = weft_image_number(image, offset, scalar);
    if (!held)
        return;
    wf_scalar type = held->type;
    weft_number_copy(held, number);
    held->type = type;
    weft_number_settle(arithmetic, held, scalar);
}

int64_t weft_scalars_in(wf_dtype dtype)
{
    int64_t count = (int64_t)dtype->rows * dtype->columns;
    for (int m = 0; m < dtype->member_count; m++)
        count += (int64_t)dtype->members[m].count * weft_scalars_in(dtype->members[m].dtype);
    return count;
}

struct spot weft_spot_in_element(wf_dtype dtype, int64_t index)
{
    for (const wf_member *member = dtype->members; !dtype->rows; member++) {
        int64_t each = weft_scalars_in(member->dtype);
        if (index < each * (int64_t)member->count) {
            struct spot spot = weft_spot_in_element(member->dtype, index % each);
            spot.offset += (int64_t)member->offset + index / each * (int64_t)member->dtype->size;
            return spot;
        }
        index -= each * (int64_t)member->count;
    }
    return (struct spot){index * (int64_t)wf_scalar_size(dtype->scalar), dtype->scalar};
}

struct spot weft_spot_in_layout(const struct layout *layout, int64_t index)
{
    int64_t each = larger(weft_scalars_in(layout->dtype), 1), position = index / each;
    struct spot spot = weft_spot_in_element(layout->dtype, index % each);
    spot.offset += layout->offset;
    for (int a = layout->rank - 1; a >= 0; position /= layout->axes[a--].extent)
        spot.offset += axis_offset(layout->axes[a], position % layout->axes[a].extent);
    return spot;
}
