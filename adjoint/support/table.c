// A hash table in an arena, in which one key may have several entries.
#include "support/table.h"

static table_entry **bucket_of(const table *entries, uintptr_t first, uintptr_t second)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    uint64_t hash = ((first * golden_ratio >> 16) + second) * golden_ratio;
    return &entries->buckets[(hash >> 32) % entries->bucket_count];
}

static table_entry *first_with_key(table_entry *entry, uintptr_t first, uintptr_t second)
{
    while (entry && (entry->key[0] != first || entry->key[1] != second))
        entry = entry->next;
    return entry;
}

table_entry *table_find(const table *entries, uintptr_t first, uintptr_t second)
{
    return entries->count ? first_with_key(*bucket_of(entries, first, second), first, second) : NULL;
}

table_entry *table_next(const table_entry *entry)
{
    return first_with_key(entry->next, entry->key[0], entry->key[1]);
}

static void link_entry(table *entries, table_entry *entry)
{
    table_entry **bucket = bucket_of(entries, entry->key[0], entry->key[1]);
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(arena *memory, table *entries)
{
    table old = *entries;
    entries->bucket_count = old.count ? 4 * old.count : 64;
    entries->buckets = ARENA_NEW(memory, table_entry *, entries->bucket_count);
    for (size_t k = 0; k < old.bucket_count; k++) {
        for (table_entry *entry = old.buckets[k], *next; entry; entry = next) {
            next = entry->next;
            link_entry(entries, entry);
        }
    }
}

void table_add(arena *memory, table *entries, uintptr_t first, uintptr_t second, void *item)
{
    if (entries->count == entries->bucket_count)
        grow(memory, entries);
    table_entry *entry = ARENA_NEW(memory, table_entry, 1);
    *entry = (table_entry){.key = {first, second}, .item = item};
    link_entry(entries, entry);
    entries->count++;
}

uintptr_t hash_text(const char *text)
{
    uint32_t hash = 2166136261U; // FNV-1a
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}
