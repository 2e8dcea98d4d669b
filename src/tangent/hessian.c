// A dense Hessian, from one product for each of its rows.
#include "array/scalars.h"
#include "tangent/run.h"

#include <inttypes.h>
#include <string.h>

struct hessian {
    wf_context *context;
    int input_count;
    wf_tangent *directions, *products;
    struct spot *spots; // of the floating-point scalars, in `elements`
    int64_t size;
    char *elements; // of all the inputs, packed and laid end to end
    size_t bytes;
};

static void count_leaf(void *count, struct leaf leaf)
{
    *(int64_t *)count += scalar_is_real(leaf.scalar) ? leaf.count : 0;
}

static wf_status check_hessian(wf_tape *tape, wf_array *const *inputs, int input_count, wf_array *hessian)
{
    wf_context *context = tape->context;
    if (!inputs || input_count < 1)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_hessian: there are no inputs");
    int64_t size = 0;
    for (int k = 0; k < input_count; k++) {
        TRY(weft_check_real("wf_hessian", "an input", tape, inputs[k]));
        int64_t each = 0;
        weft_each_leaf(inputs[k]->layout.dtype, 0, count_leaf, &each);
        size = smaller(size + each * inputs[k]->count, INT64_MAX / 2);
    }
    TRY(weft_check_argument(context, "wf_hessian", "hessian", WF_F64, hessian));
    wf_shape shape = hessian->shape;
    if (shape.rank != 2 || shape.extent[0] != size || shape.extent[1] != size)
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "wf_hessian: 'hessian' must have shape (%" PRId64 ", %" PRId64 "), not %s", size, size,
                         weft_tuple_text(shape.rank, shape.extent).text);
    return weft_check_writable("wf_hessian", "hessian", hessian, false);
}

static size_t padded_bytes(const wf_array *array)
{
    return (array_bytes(array) + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

static void add_input(struct hessian *self, int index, wf_array *input)
{
    struct layout packed = weft_packed_layout(input->layout.dtype, input->shape);
    self->directions[index] = (wf_tangent){input, weft_stand_in("wf_hessian", input, false)};
    self->products[index] = (wf_tangent){input, weft_stand_in("wf_hessian", input, false)};
    packed.offset = (int64_t)self->bytes;
    for (int64_t k = 0, count = layout_scalars(&packed); self->spots && k < count; k++)
        if (scalar_is_real(weft_spot_in_layout(&packed, k).scalar))
            self->spots[self->size++] = weft_spot_in_layout(&packed, k);
    self->bytes += padded_bytes(input);
}

// Moves the elements of each pair's tangent from the host, or to it.
static void exchange(const struct hessian *self, const wf_tangent *pairs, bool writes)
{
    char *elements = self->elements;
    for (int k = 0; k < self->input_count; elements += padded_bytes(pairs[k++].array)) {
        if (writes)
            wf_write(pairs[k].tangent, elements, array_bytes(pairs[k].array));
        else
            wf_read(pairs[k].tangent, elements, array_bytes(pairs[k].array));
    }
}

static void find_rows(struct hessian *self, wf_tape *tape, wf_array *loss, double *rows)
{
    for (int64_t row = 0; row < self->size && self->context->status == WF_OK; row++) {
        memset(self->elements, 0, self->bytes);
        weft_write_real(self->elements, self->spots[row], 1);
        exchange(self, self->directions, true);
        weft_hvp("wf_hessian", tape, loss, self->directions, self->input_count, self->products, self->input_count);
        exchange(self, self->products, false);
        for (int64_t column = 0; column < self->size; column++)
            *rows++ = weft_read_real(self->elements, self->spots[column]);
    }
}

wf_status wf_hessian(wf_tape *tape, wf_array *loss, wf_array *const *inputs, int input_count, wf_array *hessian)
{
    TRY(weft_check_loss("wf_hessian", tape, loss));
    TRY(check_hessian(tape, inputs, input_count, hessian));
    wf_context *context = tape->context;
    size_t pair_bytes = 2 * (size_t)input_count * sizeof(wf_tangent);
    wf_tangent *pairs = weft_allocate(context, pair_bytes);
    if (!pairs)
        return WF_ERROR_MEMORY;
    size_t spot_bytes = (size_t)hessian->shape.extent[0] * sizeof(struct spot);
    struct hessian self = {context, input_count, pairs, pairs + input_count,
                           .spots = weft_allocate(context, spot_bytes)};
    for (int k = 0; k < input_count; k++)
        add_input(&self, k, inputs[k]);
    self.elements = weft_allocate(context, self.bytes);
    double *rows = weft_allocate(context, array_bytes(hessian));
    find_rows(&self, tape, loss, rows);
    wf_write(hessian, rows, array_bytes(hessian));
    weft_free(context, rows, array_bytes(hessian));
    weft_free(context, self.elements, self.bytes);
    weft_free(context, self.spots, spot_bytes);
    for (int k = 0; k < 2 * input_count; k++)
        wf_release(pairs[k].tangent);
    weft_free(context, pairs, pair_bytes);
    return context->status;
}
