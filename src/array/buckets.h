// The chunks of the program's memory behind a bucketed array. Its storage lies over a packed mirror of them, which is
// gathered where it is about to be read, and scattered where it has been written.
#ifndef WEFT_ARRAY_BUCKETS_H
#define WEFT_ARRAY_BUCKETS_H

#include "array/layout.h"

// A chunk that is not empty.
struct bucket {
    char *memory;
    struct range bytes; // of the mirror
};

struct buckets {
    wf_context *copier; // set if a bucket is in memory that a remote device may have to copy
    char *mirror;
    int64_t size, count;
    size_t allocated;
    struct bucket *by_address;
    struct bucket in_order[];
};

// The buckets' elements, or their gradients. NULL leaves an error on the context.
struct buckets *weft_buckets_create(wf_context *context, wf_dtype dtype, const wf_bucket *given, int64_t count,
                                    bool of_gradients);

// NULL is ignored.
void weft_buckets_destroy(wf_context *context, struct buckets *buckets);

void weft_buckets_gather(const struct buckets *buckets, const struct layout *region);
void weft_buckets_scatter(const struct buckets *buckets, const struct layout *region);

bool weft_buckets_overlap_each_other(const struct buckets *buckets);

// Whether a bucket shares a byte with a layout that has addresses for offsets.
bool weft_buckets_overlap(wf_context *context, const struct buckets *buckets, const struct layout *addresses);

#endif
