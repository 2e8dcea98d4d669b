// Keeps a scene's arrays by name, so that no evaluation but the first allocates or loads anything.
#include "scene.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const workload *find_workload(const workload *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

static scene_entry *entry_for(scene *s, const char *name, bool is_input)
{
    for (int k = 0; k < s->entry_count; k++)
        if (s->entries[k].is_input == is_input && strcmp(s->entries[k].name, name) == 0)
            return &s->entries[k];
    if (s->entry_count == SCENE_MAX_ENTRIES) {
        fprintf(stderr, "%s has more than SCENE_MAX_ENTRIES inputs and arrays\n", s->workload->name);
        abort();
    }
    s->entries[s->entry_count] = (scene_entry){.name = name, .is_input = is_input};
    return &s->entries[s->entry_count++];
}

wf_array *scene_input(scene *s, const char *name, wf_dtype dtype)
{
    scene_entry *entry = entry_for(s, name, true);
    if (!entry->array)
        entry->array = s->load(s->ctx, dtype, name, s->source);
    return entry->array;
}

static const scene_entry *number_for(scene *s, const char *name, wf_dtype dtype)
{
    scene_entry *entry = entry_for(s, name, true);
    if (!entry->array)
        wf_read(scene_input(s, name, dtype), &entry->number, dtype->size);
    return entry;
}

int scene_integer(scene *s, const char *name)
{
    return number_for(s, name, WF_I32)->number.integer;
}

float scene_real(scene *s, const char *name)
{
    return number_for(s, name, WF_F32)->number.real;
}

double scene_double(scene *s, const char *name)
{
    return number_for(s, name, WF_F64)->number.wide;
}

wf_array *scene_scratch(scene *s, const char *name, wf_dtype dtype, wf_shape shape)
{
    scene_entry *entry = entry_for(s, name, false);
    if (!entry->array)
        entry->array = wf_zeros(s->ctx, dtype, shape);
    return entry->array;
}

wf_array *scene_state(scene *s, const char *name, wf_dtype dtype)
{
    wf_array *first = scene_input(s, name, dtype);
    wf_array *state = scene_scratch(s, name, dtype, wf_array_shape(first));
    wf_copy(state, first);
    return state;
}

void scene_simulate(scene *s)
{
    wf_zero(s->loss);
    s->workload->simulate(s);
}

scene scene_open(wf_context *ctx, const workload *w, scene_loader *load, const void *source)
{
    scene s = {.ctx = ctx, .workload = w, .loss = wf_zeros(ctx, w->real, WF_SHAPE(1)), .load = load, .source = source};
    scene_simulate(&s);
    for (const char *const *name = w->gradients; *name; name++)
        wf_require_grad(entry_for(&s, *name, true)->array);
    return s;
}

wf_tape *scene_record(scene *s)
{
    wf_tape *tape = wf_tape_begin(s->ctx, NULL);
    scene_simulate(s);
    wf_tape_end(tape);
    return tape;
}

wf_array *scene_marked(scene *s, int index)
{
    return entry_for(s, s->workload->gradients[index], true)->array;
}

wf_array *scene_gradient(scene *s, int index)
{
    return wf_grad(scene_marked(s, index));
}

wf_array *scene_load_file(wf_context *ctx, wf_dtype dtype, const char *name, const void *folder)
{
    char path[2 * PATH_MAX]; // cut short, it is still too long to name another file
    snprintf(path, sizeof path, "%s/%s.npy", (const char *)folder, name);
    return wf_load_npy(ctx, dtype, path);
}
