// An array is a layout over a storage. It never changes, so steps share it with the program.
#ifndef WEFT_ARRAY_ARRAY_H
#define WEFT_ARRAY_ARRAY_H

#include "array/dtype.h"
#include "array/storage.h"

struct wf_array {
    wf_context *context;
    struct storage *storage;
    int references; // the program's handle, steps, and views that use its table
    bool is_packed;
    bool is_solid;    // no other view has an element within `range` that this one lacks
    bool is_real;     // it can carry a gradient
    bool is_borrowed; // wf_grad gave it out, and it goes with its array
    wf_shape shape;   // with extents of 1 past its rank
    struct layout layout;
    int64_t count;
    struct range range;

    struct link link;
    wf_array *gradient;     // what wf_grad gave out
    wf_array *table_source; // the view that keeps the tables which this one inherited
    struct vector table;
};

// What a public function on one array returns at once.
static inline wf_status array_status(const wf_array *array)
{
    return array ? array->context->status : WF_ERROR_ARGUMENT;
}

// Checks the rank and the extents, and that as many items of `item_size` can be counted. `what` begins the message.
wf_status weft_check_shape(wf_context *context, const char *what, const wf_shape *shape, size_t item_size);

// Checks the dtype and the shape of a new array.
wf_status weft_check_new_array(wf_context *context, const char *function, wf_dtype dtype, const wf_shape *shape);

// Checks that the second array is not NULL, and has the context, the dtype and the shape of the first.
wf_status weft_check_alike(const char *function, const wf_array *first, const wf_array *second);

// The same for two arrays of any contexts.
wf_status weft_check_same_form(const char *function, const wf_array *first, const wf_array *second);

// Checks that the array is not mapped, and that `read` holds nothing from a failed launch.
wf_status weft_check_usable(const char *function, const char *name, const wf_array *array, struct range read);

// Checks that no element appears twice, or with `accumulates` just that the array is no broadcast.
wf_status weft_check_writable(const char *function, const char *name, wf_array *array, bool accumulates);

// Checks that an argument is not NULL, and has this context and this dtype.
wf_status weft_check_argument(wf_context *context, const char *function, const char *name, wf_dtype dtype,
                              const wf_array *array);

// Checks that two outputs share no element.
wf_status weft_check_outputs_apart(const char *function, const char *first_name, const wf_array *first,
                                   const char *second_name, const wf_array *second);

// Whether they may overlap.
static inline bool arrays_meet(const wf_array *first, const wf_array *second)
{
    return first->storage == second->storage && range_meets(first->range, second->range);
}

// A new packed array like this one, of zeros or of a recorded copy. Failure leaves an error on the context.
wf_array *weft_stand_in(const char *function, wf_array *array, bool copies);

// A handle to a new storage, which is blank or lies over `memory`. No tape hears of it.
wf_array *weft_array_create(wf_context *context, const struct layout *root, char *memory);

// A handle to other elements of the array's storage.
wf_array *weft_view_create(wf_array *array, const struct layout *layout);

// The same over a storage that is laid out like the array's.
wf_array *weft_view_over(wf_array *array, struct storage *storage, const struct layout *layout);

void weft_array_destroy(wf_array *array);

static inline void array_unreference(wf_array *array)
{
    if (--array->references == 0)
        weft_array_destroy(array);
}

// Marks the array. Its gradient lies over `memory` if that is not NULL.
wf_status weft_array_mark(wf_array *array, char *memory);

// Takes the mark and the gradient away, if it has them. No other view may have been given to wf_grad.
void weft_array_unmark(wf_array *array);

// A recorded copy or sum between arrays that are alike and do not overlap.
wf_status weft_array_copy(const char *function, wf_array *target, wf_array *source, bool accumulates);

// A recorded write of packed elements from the host.
wf_status weft_array_write(const char *function, wf_array *array, const void *elements);

// Copies the elements to the host, packed, with no check.
void weft_array_fetch(wf_array *array, void *elements);

// Checks that the host may see the array, and tells the tape. `peeks` allows an array that carries a gradient.
wf_status weft_array_expose(const char *function, wf_array *array, bool peeks);

static inline size_t array_bytes(const wf_array *array)
{
    return (size_t)array->count * array->layout.dtype->size;
}

#endif
