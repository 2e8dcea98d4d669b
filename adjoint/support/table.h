// A hash table in an arena, in which one key may have several entries.
#ifndef WEFTC_TABLE_H
#define WEFTC_TABLE_H

#include "support/arena.h"

#include <stdint.h>

typedef struct table_entry {
    uintptr_t key[2];
    void *item;
    struct table_entry *next;
} table_entry;

// A zeroed table is empty.
typedef struct table {
    table_entry **buckets;
    size_t count, bucket_count;
} table;

// One entry with this key, or NULL.
table_entry *table_find(const table *entries, uintptr_t first, uintptr_t second);
// The next one with the same key, or NULL.
table_entry *table_next(const table_entry *entry);
void table_add(arena *memory, table *entries, uintptr_t first, uintptr_t second, void *item);

uintptr_t hash_text(const char *text);

#endif
