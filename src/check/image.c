// The reference device's memory.
#include "check/image.h"

#include <string.h>

void weft_image_open(wf_context *context, struct image *image, int64_t size, const char *bytes)
{
    char *copy = weft_allocate(context, (size_t)size);
    if (!copy)
        return;
    if (bytes)
        memcpy(copy, bytes, (size_t)size);
    else
        memset(copy, 0, (size_t)size);
    *image = (struct image){.context = context, .bytes = copy, .size = size};
}

void weft_image_close(struct image *image)
{
    if (!image->context)
        return;
    weft_image_settle(image, false);
    weft_free(image->context, image->bytes, (size_t)image->size);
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
    number->stored_as = scalar;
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

void weft_image_settle(struct image *image, bool keeps)
{
    for (size_t k = 0; keeps && k < image->numbers.capacity; k++) {
        struct map_entry entry = image->numbers.entries[k];
        const struct number *number = number_at(entry.value);
        if (number)
            weft_write_real(image->bytes, (struct spot){entry.key, number->stored_as},
                            mpfr_get_d(number->value, MPFR_RNDN));
    }
    weft_map_clear(image->context, &image->numbers);
    weft_heap_clear(image->context, &image->heap);
}

double weft_image_weigh(const struct image *image, const char *weights, struct range range)
{
    long double sum = 0;
    for (size_t k = 0; k < image->numbers.capacity; k++) {
        struct map_entry entry = image->numbers.entries[k];
        const struct number *number = number_at(entry.value);
        if (!number || entry.key < range.begin || entry.key >= range.end)
            continue;
        double weight = weft_read_real(weights, (struct spot){entry.key - range.begin, number->stored_as});
        sum += weight != 0 ? weight * weft_number_move(number) : 0;
    }
    return (double)sum;
}
