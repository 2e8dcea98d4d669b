// Lending an array's memory to another library, which gives it back at any time and from any thread.
#ifndef WEFT_ARRAY_LEASE_H
#define WEFT_ARRAY_LEASE_H

#include "array/array.h"

// It begins a larger struct of the borrower's.
struct lease {
    wf_array *view;
    size_t size;
    struct lease *next; // among those that have come back
};

// Fixes the array's memory in place, as `view->storage->wrapping`. NULL leaves an error on the context.
void *weft_lease_begin(const char *function, wf_array *array, size_t size);

// It touches no more of the context than a list, unless the program has destroyed that.
void weft_lease_return(struct lease *lease);

// Ends the leases that have come back, unless a tape is recording.
void weft_collect_leases(wf_context *context);

// The program or a lease is done with the context. The last of them frees it.
void weft_context_let_go(wf_context *context);

#endif
