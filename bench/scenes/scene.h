// The host side of each workload, shared by the benchmark and the tests. They differ only in where inputs come from.
#ifndef WEFT_BENCH_SCENE_H
#define WEFT_BENCH_SCENE_H

#include <weft/weft.h>

enum { SCENE_MAX_GRADIENTS = 5, SCENE_MAX_ENTRIES = 32 };

typedef struct scene scene;

typedef struct workload {
    const char *name;
    // Goes from the inputs to `scene.loss`, and leaves the inputs unchanged.
    void (*simulate)(scene *s);
    const char *gradients[SCENE_MAX_GRADIENTS + 1]; // the inputs to differentiate by, then NULL
    wf_dtype real;                                  // of the loss
} workload;

// Those in workloads/, which the tests also run, then NULL.
extern const workload *const workloads[];
// Those in shapes/, then NULL. They are in a library of their own.
extern const workload *const shapes[];

// NULL if there is none of that name.
const workload *find_workload(const workload *const *list, const char *name);

// Makes the array of the input called `name`. A number is an array of one element.
typedef wf_array *scene_loader(wf_context *ctx, wf_dtype dtype, const char *name, const void *source);

// A loader whose source is the path of a folder of NumPy files.
scene_loader scene_load_file;

typedef struct scene_entry {
    const char *name;
    bool is_input;
    wf_array *array;
    union {
        int integer;
        float real;
        double wide;
    } number;
} scene_entry;

// Its arrays last as long as its context, which also holds any error.
struct scene {
    wf_context *ctx;
    const workload *workload;
    wf_array *loss;
    scene_loader *load;
    const void *source;
    int entry_count;
    scene_entry entries[SCENE_MAX_ENTRIES];
};

// Simulates once, unrecorded, so that all arrays exist, and marks those that want a gradient.
scene scene_open(wf_context *ctx, const workload *w, scene_loader *load, const void *source);

void scene_simulate(scene *s);

// Simulates while a new tape records. The caller destroys the tape.
wf_tape *scene_record(scene *s);

// The input that is `workload.gradients[index]`, and the gradient by it.
wf_array *scene_marked(scene *s, int index);
wf_array *scene_gradient(scene *s, int index);

// For `workload.simulate`. Each loads or allocates only when it first meets a name.
wf_array *scene_input(scene *s, const char *name, wf_dtype dtype);
int scene_integer(scene *s, const char *name);
float scene_real(scene *s, const char *name);
double scene_double(scene *s, const char *name);
wf_array *scene_scratch(scene *s, const char *name, wf_dtype dtype, wf_shape shape);

// A copy, made now, of an input that the simulation will update in place.
wf_array *scene_state(scene *s, const char *name, wf_dtype dtype);

#endif
