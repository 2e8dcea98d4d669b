// Open addressing with linear probing, at most half full.
#include "core/map.h"

#include "core/pool.h"

#include <string.h>

static struct map_entry *probe(const struct map *map, int64_t key)
{
    size_t at = (uint64_t)key * 0x9E3779B97F4A7C15u >> (64 - __builtin_ctzll(map->capacity));
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool grow(wf_context *context, struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 64};
    grown.entries = weft_allocate(context, grown.capacity * sizeof *grown.entries);
    if (!grown.entries)
        return false;
    memset(grown.entries, 0, grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    weft_map_clear(context, map);
    *map = grown;
    return true;
}

int64_t weft_map_find(const struct map *map, int64_t key)
{
    return map->count ? probe(map, key)->value : 0;
}

int64_t *weft_map_enter(wf_context *context, struct map *map, int64_t key)
{
    if (2 * map->count >= map->capacity && !grow(context, map))
        return NULL;
    struct map_entry *entry = probe(map, key);
    map->count += !entry->value;
    entry->key = key;
    return &entry->value;
}

void weft_map_clear(wf_context *context, struct map *map)
{
    weft_free(context, map->entries, map->capacity * sizeof *map->entries);
    *map = (struct map){0};
}
