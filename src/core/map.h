// A hash table from integers to integers, for finding elements that are touched twice.
#ifndef WEFT_CORE_MAP_H
#define WEFT_CORE_MAP_H

#include <weft/weft.h>

struct map_entry {
    int64_t key;
    int64_t value; // 0 in an unused entry
};

// A zeroed one is empty.
struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

// The key's value, or 0.
int64_t weft_map_find(const struct map *map, int64_t key);

// Where the key's value is. If that is 0 the key is new, and the caller stores something else. NULL leaves an error on
// the context.
int64_t *weft_map_enter(wf_context *context, struct map *map, int64_t key);

void weft_map_clear(wf_context *context, struct map *map);

#endif
