// Runs a random program with Weft.
#include "session.h"

#include "weigh.wf.h"

#include <stdlib.h>
#include <string.h>

typedef wf_status weigher(wf_context *, wf_shape, wf_array *, int, wf_array *);

static const struct {
    wf_dtype dtype;
    weigher *weigh;
} types[][2] = {{{WF_F32, weigh_scalar}, {WF_F64, weigh_scalard}},
                {{WF_VEC2, weigh_vec2}, {WF_VEC2D, weigh_vec2d}},
                {{WF_VEC3, weigh_vec3}, {WF_VEC3D, weigh_vec3d}},
                {{WF_MAT22, weigh_mat22}, {WF_MAT22D, weigh_mat22d}},
                {{WF_I32, NULL}}};

static wf_dtype dtype_of(element type)
{
    return types[type.kind][type.is_double].dtype;
}

static size_t bytes_of(const array *self)
{
    return (size_t)self->count * dtype_of(self->element)->size;
}

// The caller frees them.
static void *first_bytes(const program *whole, const array *self)
{
    void *memory = malloc(bytes_of(self));
    for (int k = 0; k < self->count * scalars_in(self->element); k++)
        put_scalar(self->element, memory, k, whole->first[self->offset + k]);
    return memory;
}

static void create_arrays(session *self, bool inner_ones)
{
    for (int k = 0; k < self->program->array_count; k++) {
        const array *plan = &self->program->arrays[k];
        if (plan->is_inner != inner_ones)
            continue;
        void *memory = self->memory[k] = first_bytes(self->program, plan);
        wf_dtype dtype = dtype_of(plan->element);
        self->arrays[k] = plan->is_wrapped ? wf_wrap(self->context, dtype, WF_SHAPE(plan->count), memory, NULL)
                                           : wf_from_host(self->context, dtype, WF_SHAPE(plan->count), memory);
        if (plan->is_marked)
            wf_require_grad(self->arrays[k]);
    }
}

// Takes a view in place of the one that it was made from.
static void replace(wf_array **old, wf_array *made)
{
    wf_release(*old);
    *old = made;
}

static wf_array *make_view(const session *self, const view *plan)
{
    int rows = plan->extents[plan->is_transposed], columns = plan->extents[!plan->is_transposed];
    int64_t span = plan->step ? (rows + plan->pads[0]) * (columns + plan->pads[1]) : 1,
            step = plan->step ? plan->step : 1;
    wf_shape shape = wf_make_shape(plan->rank, rows + plan->pads[0], columns + plan->pads[1], 1, 1);
    wf_array *made = wf_slice(self->arrays[plan->array], 0, plan->start,
                              plan->start + (span - 1) * step + (step < 0 ? -1 : 1), step);
    if (plan->component >= 0)
        replace(&made, wf_field(made, (char[]){"xyz"[plan->component], 0}));
    replace(&made, plan->step ? wf_reshape(made, shape) : wf_broadcast(made, shape));
    if (plan->pads[0])
        replace(&made, wf_slice(made, 0, plan->pads[0], plan->pads[0] + rows, 1));
    if (plan->pads[1])
        replace(&made, wf_slice(made, 1, 0, columns, 1));
    if (plan->is_transposed)
        replace(&made, wf_transposed(made, 0, 1));
    if (plan->is_indexed) {
        wf_array *indices = wf_wrap(self->context, WF_I32, WF_SHAPE(plan->extents[0]), (int *)plan->indices, NULL);
        replace(&made, wf_indexed(made, 0, indices));
        wf_release(indices);
    }
    return made;
}

// A kernel reads only the start of it.
typedef struct longer_values {
    launch_values values;
    const step *step;
} longer_values;

static double describe_with_false_cost(const void *values, const int64_t grid[WF_MAX_RANK], wf_reach *reach)
{
    const step *launch = ((const longer_values *)values)->step;
    return launch->kernel->compiled->describe(values, grid, reach) * launch->cost_factor;
}

static double describe_dual_with_false_cost(const void *values, const int64_t grid[WF_MAX_RANK], wf_reach *reach)
{
    const step *launch = ((const longer_values *)values)->step;
    return launch->kernel->compiled->dual->describe(values, grid, reach) * launch->cost_factor;
}

static void run_step(session *self, int index)
{
    const step *plan = &self->program->steps[index];
    wf_array *views[MOST_PARAMETERS] = {0};
    for (int k = 0; k < plan->view_count; k++)
        views[k] = make_view(self, &plan->views[k]);
    if (plan->action == LAUNCH) {
        wf_kernel *kernel = &self->kernels[index];
        *kernel = *plan->kernel->compiled;
        kernel->values_size = sizeof(longer_values);
        kernel->describe = describe_with_false_cost;
        if (kernel->dual) {
            self->duals[index] = *kernel->dual;
            self->duals[index].values_size = sizeof(longer_values);
            self->duals[index].describe = describe_dual_with_false_cost;
            kernel->dual = &self->duals[index];
        }
        wf_launch(self->context, kernel, wf_make_shape(plan->kernel->grid_rank, plan->grid[0], plan->grid[1], 1, 1),
                  views, &(longer_values){plan->values, plan});
    } else if (plan->action == COPY) {
        wf_copy(views[0], views[1]);
    } else if (plan->action == ZERO) {
        wf_zero(views[0]);
    } else {
        double value = plan->values.factor;
        float single = (float)value;
        wf_fill(views[0], plan->views->element.is_double ? (void *)(double[]){value, value, value, value}
                                                         : (void *)(float[]){single, single, single, single});
    }
    for (int k = 0; k < plan->view_count; k++)
        wf_release(views[k]);
}

static void weigh(session *self, int index)
{
    const array *plan = &self->program->arrays[index];
    if (plan->is_weighed && self->tape)
        types[plan->element.kind][plan->element.is_double].weigh(self->context, WF_SHAPE(plan->count),
                                                                 self->arrays[index], 11 * index, self->loss);
}

// The first array is marked. It is also weighed before the steps, so that the loss depends on it whatever they do.
void run_session(session *self, const program *program, const char *path, bool records)
{
    setenv("WEFT_PATH", path, 1);
    *self = (session){.program = program, .context = wf_context_create(NULL)};
    wf_set_error_handler(self->context, NULL, NULL);
    wf_set_threads(self->context, program->threads);
    create_arrays(self, false);
    self->tape = records ? wf_tape_begin(self->context, NULL) : NULL;
    create_arrays(self, true);
    self->loss = wf_zeros(self->context, WF_F64, WF_SHAPE(1));
    weigh(self, 0);
    for (int k = 0; k < program->step_count; k++)
        if (!program->steps[k].is_dropped)
            run_step(self, k);
    for (int k = 0; k < program->array_count; k++)
        weigh(self, k);
    wf_tape_end(self->tape);
}

void close_session(session *self)
{
    wf_context_destroy(self->context);
    for (int k = 0; k < self->program->array_count; k++)
        free(self->memory[k]);
}

static void read_array(const array *plan, wf_array *source, double *scalars)
{
    void *memory = calloc(bytes_of(plan), 1);
    if (source)
        wf_read(source, memory, bytes_of(plan));
    for (int k = 0; k < plan->count * scalars_in(plan->element); k++)
        scalars[plan->offset + k] = get_scalar(plan->element, memory, k);
    free(memory);
}

void read_values(session *self, double *values)
{
    for (int k = 0; k < self->program->array_count; k++)
        read_array(&self->program->arrays[k], self->arrays[k], values);
}

void read_gradients(session *self, double *gradients)
{
    for (int k = 0; k < self->program->array_count; k++) {
        const array *plan = &self->program->arrays[k];
        read_array(plan, plan->is_marked ? wf_grad(self->arrays[k]) : NULL, gradients);
    }
}

void restore_arrays(session *self)
{
    for (int k = 0; k < self->program->array_count; k++) {
        const array *plan = &self->program->arrays[k];
        void *memory = first_bytes(self->program, plan);
        if (!plan->is_inner)
            wf_write(self->arrays[k], memory, bytes_of(plan));
        free(memory);
    }
}

void spoil_arrays(session *self)
{
    for (int k = 0; k < self->program->array_count; k++) {
        const array *plan = &self->program->arrays[k];
        wf_array *part = wf_slice(self->arrays[k], 0, 0, plan->count, 1 + k % 3);
        wf_fill(part, (double[]){7e7, 7e7, 7e7, 7e7});
        wf_release(part);
        if (plan->is_wrapped)
            memset(self->memory[k], 0xFF, bytes_of(plan));
        if (!plan->is_marked && k % 2)
            wf_release(self->arrays[k]);
    }
}
