// A worker's journal of the bytes that an adjoint overwrites while it recomputes. An entry is the bytes, padded to a
// multiple of 8, and then where they belong.
#include <string.h>
#include <weft/cpu/general.h>

typedef struct trailer {
    char *address;
    size_t bytes;
} trailer;

static size_t padded(size_t bytes)
{
    return (bytes + 7) / 8 * 8;
}

bool wf_keep(wf_work *work, int64_t *journal, char *address, size_t bytes)
{
    size_t start = (size_t)*journal, end = start + padded(bytes) + sizeof(trailer);
    if (end > work->journal.capacity && !work->grow(work, &work->journal, end))
        return false;
    memcpy(work->journal.bytes + start, address, bytes);
    *((trailer *)(work->journal.bytes + end) - 1) = (trailer){address, bytes};
    *journal = (int64_t)end;
    return true;
}

void wf_roll_back(const wf_work *work, int64_t *journal, int64_t mark)
{
    while (*journal > mark) {
        trailer last = *((const trailer *)(work->journal.bytes + *journal) - 1);
        *journal -= (int64_t)(padded(last.bytes) + sizeof last);
        memcpy(last.address, work->journal.bytes + *journal, last.bytes);
    }
}
