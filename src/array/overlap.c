// Whether layouts share memory: by arithmetic where that settles it, else by listing their elements.
#include "array/layout.h"
#include "core/map.h"

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : magnitude(a);
}

// The most bytes that divide the size and the offset of each element.
static int64_t grain_of(const struct layout *layout)
{
    int64_t grain = common_divisor(layout->offset, (int64_t)layout->dtype->size);
    for (int a = 0; a < layout->rank; a++) {
        struct axis axis = layout->axes[a];
        for (int64_t i = 0; i < (axis.table ? axis.extent : smaller(axis.extent, 2)); i++)
            grain = common_divisor(axis_offset(axis, i), grain);
    }
    return grain;
}

struct listing {
    wf_context *context;
    struct map seen;
    int64_t size, grain;
    bool enters, looks;
};

// Stops at a grain that was seen before.
static bool list_run(void *state, struct run run, struct run same)
{
    (void)same;
    struct listing *listing = state;
    for (int64_t i = 0; i < run.axis.extent; i++) {
        int64_t start = run.offset + axis_offset(run.axis, i);
        for (int64_t at = start; at < start + listing->size; at += listing->grain) {
            if (listing->looks && weft_map_find(&listing->seen, at))
                return false;
            if (!listing->enters)
                continue;
            int64_t *seen = weft_map_enter(listing->context, &listing->seen, at);
            if (!seen)
                return false;
            *seen = 1;
        }
    }
    return true;
}

// Whether `looked_up`, or if that is NULL `entered` itself, meets `entered`.
static bool listings_meet(wf_context *context, const struct layout *entered, const struct layout *looked_up)
{
    struct listing listing = {context, {0}, (int64_t)entered->dtype->size, grain_of(entered), true, !looked_up};
    if (looked_up)
        listing.grain = common_divisor(listing.grain, grain_of(looked_up));
    bool apart = traverse_all(entered, list_run, &listing);
    if (apart && looked_up) {
        listing.size = (int64_t)looked_up->dtype->size;
        listing.enters = false;
        listing.looks = true;
        apart = traverse_all(looked_up, list_run, &listing);
    }
    weft_map_clear(context, &listing.seen);
    return !apart;
}

// The hull of the layout without the axes that move by multiples of `period`.
static struct range footprint(struct layout layout, int64_t period)
{
    for (int a = 0; a < layout.rank; a++)
        if (!layout.axes[a].table && layout.axes[a].stride % period == 0)
            layout.axes[a].extent = 1;
    return weft_layout_range(&layout);
}

// Fields, columns and blocks of columns lie apart modulo one of their strides.
static bool interleave(const struct layout *a, const struct layout *b)
{
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t period = magnitude(a->axes[axis].stride);
        if (a->axes[axis].table || period == 0)
            continue;
        struct range x = footprint(*a, period), y = footprint(*b, period);
        int64_t distance = ((y.begin - x.begin) % period + period) % period;
        if (distance >= range_size(x) && distance + range_size(y) <= period)
            return true;
    }
    return false;
}

bool weft_layouts_overlap(wf_context *context, const struct layout *a, const struct layout *b)
{
    if (!range_meets(weft_layout_range(a), weft_layout_range(b)))
        return false;
    if (weft_layout_is_packed(a) && weft_layout_is_packed(b))
        return true;
    return !interleave(a, b) && !interleave(b, a) && listings_meet(context, a, b);
}

bool weft_strides_overlap(wf_context *context, const struct layout *layout)
{
    for (int a = 0; a < layout->rank; a++) {
        int64_t stride = magnitude(layout->axes[a].stride), span = (int64_t)layout->dtype->size;
        for (int b = 0; b < layout->rank; b++)
            if (b != a && magnitude(layout->axes[b].stride) <= stride)
                span += magnitude(layout->axes[b].stride) * (layout->axes[b].extent - 1);
        if (layout->axes[a].extent > 1 && stride < span)
            return listings_meet(context, layout, NULL);
    }
    return false;
}

// Every view maps its axes apart into a storage that does not overlap itself, so each axis can be judged alone.
bool weft_layout_repeats(wf_context *context, const struct layout *layout)
{
    for (int a = 0; a < layout->rank && weft_layout_count(layout) > 0; a++) {
        struct layout alone = {.dtype = WF_U8, .rank = 1, .axes = {layout->axes[a]}};
        if (alone.axes[0].table ? listings_meet(context, &alone, NULL)
                                : alone.axes[0].stride == 0 && alone.axes[0].extent > 1)
            return true;
    }
    return false;
}
