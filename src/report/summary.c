// Surveys a gradient on the host.
#include "report/summary.h"

#include "array/scalars.h"

#include <math.h>

struct tally {
    wf_adjoint_summary *summary;
    const char *elements;
    int64_t count, size;
    long double squares; // which an exploding gradient would overflow in a double
};

static void tally_leaf(void *state, struct leaf leaf)
{
    struct tally *tally = state;
    wf_adjoint_summary *summary = tally->summary;
    int64_t bytes = (int64_t)wf_scalar_size(leaf.scalar);
    for (int64_t element = 0; scalar_is_real(leaf.scalar) && element < tally->count; element++) {
        for (int64_t k = 0, at = element * tally->size + (int64_t)leaf.offset; k < leaf.count; k++, at += bytes) {
            double value = weft_read_real(tally->elements, (struct spot){at, leaf.scalar});
            if (!isfinite(value)) {
                summary->non_finite++;
                continue;
            }
            tally->squares += (long double)value * value;
            summary->least = value < summary->least ? value : summary->least;
            summary->greatest = value > summary->greatest ? value : summary->greatest;
        }
    }
}

void weft_summarize(wf_context *context, const struct slot *slot, const struct layout *region,
                    wf_adjoint_summary *summary)
{
    summary->norm = summary->least = summary->greatest = 0;
    summary->non_finite = 0;
    struct tally tally = {summary, .count = weft_layout_count(region), .size = (int64_t)region->dtype->size};
    if (!slot || !slot->gradient || slot->gradient->is_blank || !range_meets(slot->live, weft_layout_range(region)))
        return;
    struct layout packed = weft_packed_layout(region->dtype, weft_layout_shape(region));
    char *elements = weft_allocate(context, (size_t)(tally.count * tally.size));
    if (!elements)
        return;
    context->device->transfer(context, TRANSFER_COPY, (struct place){elements, &packed},
                              (struct place){slot->gradient->bytes, region});
    tally.elements = elements;
    summary->least = INFINITY;
    summary->greatest = -INFINITY;
    weft_each_leaf(region->dtype, 0, tally_leaf, &tally);
    summary->norm = (double)sqrtl(tally.squares);
    if (summary->least > summary->greatest)
        summary->least = summary->greatest = NAN;
    weft_free(context, elements, (size_t)(tally.count * tally.size));
}
