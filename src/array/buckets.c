// Finding buckets, and moving runs of elements between them and their mirror.
#include "array/buckets.h"

#include "array/buffer.h"

#include <stdlib.h>
#include <string.h>

static struct range addresses_of(const struct bucket *bucket)
{
    int64_t address = (int64_t)(intptr_t)bucket->memory;
    return (struct range){address, address + range_size(bucket->bytes)};
}

static int compare_addresses(const void *first, const void *second)
{
    int64_t a = addresses_of(first).begin, b = addresses_of(second).begin;
    return (a > b) - (a < b);
}

struct buckets *weft_buckets_create(wf_context *context, wf_dtype dtype, const wf_bucket *given, int64_t count,
                                    bool of_gradients)
{
    size_t allocated = sizeof(struct buckets) + 2 * (size_t)count * sizeof(struct bucket);
    struct buckets *buckets = weft_allocate(context, allocated);
    if (!buckets)
        return NULL;
    *buckets = (struct buckets){.allocated = allocated, .by_address = buckets->in_order + count};
    for (int64_t b = 0; b < count; b++) {
        struct range bytes = {buckets->size, buckets->size + given[b].count * (int64_t)dtype->size};
        if (given[b].count > 0)
            buckets->in_order[buckets->count++] =
                (struct bucket){of_gradients ? given[b].gradient : given[b].elements, bytes};
        buckets->size = bytes.end;
    }
    for (int64_t b = 0; context->remote && !buckets->copier && b < buckets->count; b++)
        buckets->copier = context->remote->reaches(context, buckets->in_order[b].memory) ? context : NULL;
    memcpy(buckets->by_address, buckets->in_order, (size_t)buckets->count * sizeof(struct bucket));
    qsort(buckets->by_address, (size_t)buckets->count, sizeof(struct bucket), compare_addresses);
    buckets->mirror = weft_allocate(context, (size_t)buckets->size);
    if (buckets->mirror)
        return buckets;
    weft_buckets_destroy(context, buckets);
    return NULL;
}

void weft_buckets_destroy(wf_context *context, struct buckets *buckets)
{
    if (!buckets)
        return;
    weft_free(context, buckets->mirror, (size_t)buckets->size);
    weft_free(context, buckets, buckets->allocated);
}

// The first bucket that ends after an address, or after an offset in the mirror.
static const struct bucket *first_ending_after(const struct buckets *buckets, bool is_address, int64_t byte)
{
    const struct bucket *first = is_address ? buckets->by_address : buckets->in_order;
    for (int64_t left = buckets->count; left > 0;) {
        const struct bucket *middle = first + left / 2;
        bool is_before = (is_address ? addresses_of(middle) : middle->bytes).end <= byte;
        first = is_before ? middle + 1 : first;
        left = is_before ? left - left / 2 - 1 : left / 2;
    }
    return first;
}

struct move {
    const struct buckets *buckets;
    const struct bucket *last; // the next element is most likely there too
    bool scatters;
};

static bool move_bytes(void *state, struct range bytes)
{
    struct move *move = state;
    while (!range_is_empty(bytes)) {
        if (!range_contains(move->last->bytes, (struct range){bytes.begin, bytes.begin + 1}))
            move->last = first_ending_after(move->buckets, false, bytes.begin);
        int64_t size = smaller(bytes.end, move->last->bytes.end) - bytes.begin;
        char *own = move->last->memory + (bytes.begin - move->last->bytes.begin);
        char *mirrored = move->buckets->mirror + bytes.begin;
        char *target = move->scatters ? own : mirrored, *source = move->scatters ? mirrored : own;
        if (move->buckets->copier)
            weft_transfer_bytes(move->buckets->copier, target, source, (struct range){0, size});
        else
            memcpy(target, source, (size_t)size);
        bytes.begin += size;
    }
    return true;
}

void weft_buckets_gather(const struct buckets *buckets, const struct layout *region)
{
    weft_traverse_bytes(region, move_bytes, &(struct move){buckets, buckets->in_order, false});
}

void weft_buckets_scatter(const struct buckets *buckets, const struct layout *region)
{
    weft_traverse_bytes(region, move_bytes, &(struct move){buckets, buckets->in_order, true});
}

static struct layout layout_at_addresses(const struct bucket *bucket)
{
    return (struct layout){.dtype = WF_U8,
                           .rank = 1,
                           .offset = addresses_of(bucket).begin,
                           .axes = {{range_size(bucket->bytes), 1, NULL}}};
}

bool weft_buckets_overlap_each_other(const struct buckets *buckets)
{
    for (int64_t b = 1; b < buckets->count; b++)
        if (range_meets(addresses_of(&buckets->by_address[b - 1]), addresses_of(&buckets->by_address[b])))
            return true;
    return false;
}

bool weft_buckets_overlap(wf_context *context, const struct buckets *buckets, const struct layout *addresses)
{
    struct range hull = weft_layout_range(addresses);
    for (const struct bucket *bucket = first_ending_after(buckets, true, hull.begin);
         bucket < buckets->by_address + buckets->count && addresses_of(bucket).begin < hull.end; bucket++) {
        struct layout taken = layout_at_addresses(bucket);
        if (weft_layouts_overlap(context, &taken, addresses))
            return true;
    }
    return false;
}
