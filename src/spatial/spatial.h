// What the builders of the spatial structures share. Each is a repeatable step with constant results.
#ifndef WEFT_SPATIAL_SPATIAL_H
#define WEFT_SPATIAL_SPATIAL_H

#include "array/array.h"

#include <weft/spatial.h>

// The values of each such step.
struct building {
    wf_context *context;
    const char *function;
    int64_t count; // of items
    float cells_per_unit;
};

// A step on the arrays that follow, of which the first is the structure.
#define BUILDING_STEP(title, function, ...)                                         \
    {.name = (title),                                                               \
     .array_count = sizeof((wf_step_array[]){__VA_ARGS__}) / sizeof(wf_step_array), \
     .arrays = (const wf_step_array[]){__VA_ARGS__},                                \
     .values_size = sizeof(struct building),                                        \
     .is_repeatable = true,                                                         \
     .stops_gradient = true,                                                        \
     .forward = (function)}

// Checks that an array is a list of items, with one axis and few enough of them. If it is NULL, the error goes to the
// context of `other`.
static inline wf_status check_items(const char *function, const wf_array *other, const char *name,
                                    const wf_array *items)
{
    if (!items && other)
        return weft_fail(other->context, WF_ERROR_ARGUMENT, "%s: '%s' is NULL", function, name);
    TRY(array_status(items));
    if (items->shape.rank == 1 && items->count <= WF_MAX_SPATIAL_ITEMS)
        return WF_OK;
    return weft_fail(items->context, WF_ERROR_ARGUMENT, "%s: '%s' must have one axis of at most %d, not the shape %s",
                     function, name, WF_MAX_SPATIAL_ITEMS,
                     weft_tuple_text(items->shape.rank, items->shape.extent).text);
}

// Runs a step if the structure has `length` elements.
static inline wf_status run_building(const wf_step *step, struct building building, int64_t length,
                                     wf_array *const *arrays)
{
    const wf_step_array *structure = &step->arrays[0];
    for (int k = 0; k < step->array_count; k++)
        TRY(weft_check_argument(building.context, building.function, step->arrays[k].name, step->arrays[k].dtype,
                                arrays[k]));
    if (arrays[0]->shape.rank != 1 || arrays[0]->count != length)
        return weft_fail(building.context, WF_ERROR_ARGUMENT, "%s: '%s' was not created for %lld items",
                         building.function, structure->name, (long long)building.count);
    return wf_run_step(building.context, step, WF_SHAPE(1), arrays, &building);
}

// A new structure, or NULL if its first build failed.
static inline wf_array *if_built(wf_array *structure, wf_status status)
{
    if (status == WF_OK)
        return structure;
    wf_release(structure);
    return NULL;
}

#endif
