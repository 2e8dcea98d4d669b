// Makes random programs.
#include "program.h"

#include <math.h>
#include <stdlib.h>

typedef struct maker {
    program *program;
    uint64_t *seed;
    int sizes[2][2]; // the usual grid of each rank, so that launches' arrays fit each other
} maker;

static int span_of(const view *self)
{
    return (self->extents[0] + self->pads[self->is_transposed]) * (self->extents[1] + self->pads[!self->is_transposed]);
}

int view_offset(const program *whole, const view *self, int position)
{
    const array *base = &whole->arrays[self->array];
    int indices[2] = {position / self->extents[1], position % self->extents[1]};
    indices[0] = self->is_indexed ? self->indices[indices[0]] : indices[0];
    int row_length = self->extents[!self->is_transposed] + self->pads[1];
    int flat = (indices[self->is_transposed] + self->pads[0]) * row_length + indices[!self->is_transposed];
    return base->offset + (self->start + flat * self->step) * scalars_in(base->element) +
           (self->component < 0 ? 0 : self->component);
}

static void shuffle(uint64_t *seed, int *numbers, int count)
{
    for (int k = 0; k < count; k++) {
        int other = below(seed, k + 1);
        numbers[k] = other == k ? k : numbers[other];
        numbers[other] = k;
    }
}

// Some arrays have many zeros and ties.
static int add_array(maker *self, element type, int count)
{
    program *whole = self->program;
    array *added = &whole->arrays[whole->array_count];
    *added = (array){.element = type, .count = count, .offset = whole->scalar_count};
    bool is_real = type.kind != KIND_INT, is_coarse = chance(self->seed, 10), is_zero = chance(self->seed, 8);
    added->is_marked = is_real && chance(self->seed, 50);
    added->is_weighed = is_real && chance(self->seed, 70);
    added->is_inner = !added->is_marked && chance(self->seed, 30);
    added->is_wrapped = !added->is_inner && chance(self->seed, 15);
    for (int k = 0; k < count * scalars_in(type); k++) {
        double value = 3 * random_unit(self->seed) - 1.5;
        value = is_zero ? 0 : !is_real ? below(self->seed, 40) : is_coarse ? floor(value * 2) / 2 : value;
        whole->first[whole->scalar_count++] = type.is_double ? value : (float)value;
    }
    return whole->array_count++;
}

static bool fits(const array *base, const view *wanted)
{
    element type = wanted->element;
    bool has_components =
        type.kind == KIND_SCALAR && (base->element.kind == KIND_VEC2 || base->element.kind == KIND_VEC3);
    return base->element.is_double == type.is_double && (base->element.kind == type.kind || has_components) &&
           base->count >= span_of(wanted);
}

static int choose_array(maker *self, const view *wanted)
{
    int chosen = -1, total = 0;
    for (int k = 0; k < self->program->array_count; k++) {
        const array *base = &self->program->arrays[k];
        int weight = base->element.kind != wanted->element.kind ? 1 : base->count == span_of(wanted) ? 9 : 3;
        if (!fits(base, wanted))
            continue;
        total += weight;
        chosen = below(self->seed, total) < weight ? k : chosen;
    }
    return chosen;
}

// Picks the array and the slice of a view whose shape is set.
static void place_view(maker *self, view *made, bool is_fresh, bool may_stretch)
{
    int span = span_of(made);
    made->array = is_fresh || chance(self->seed, 12) ? -1 : choose_array(self, made);
    if (made->array < 0)
        made->array = add_array(
            self, made->element,
            span > 200 ? span : ONE_OF(self->seed, span, span, span, span, span + 3, 2 * span + 5, span + 150));
    const array *base = &self->program->arrays[made->array];
    if (may_stretch && base->count <= MOST_EXTENT && chance(self->seed, 50))
        span = made->extents[0] = base->count;
    made->component = base->element.kind == made->element.kind ? -1 : below(self->seed, scalars_in(base->element));
    made->step = ONE_OF(self->seed, 1, 1, 1, 1, 1, 1, 1, -1, 2, -2);
    if (abs(made->step) * (span - 1) >= base->count)
        made->step = 1;
    int reach = abs(made->step) * (span - 1);
    made->start = (chance(self->seed, 40) ? 0 : below(self->seed, base->count - reach)) + (made->step < 0 ? reach : 0);
}

// The element type and the shape are set.
static void choose_view(maker *self, view *made, role role, bool is_fresh, bool may_stretch)
{
    made->is_transposed = made->rank == 2 && chance(self->seed, 15);
    for (int a = 0; a < 2; a++)
        made->pads[a] = made->rank == 2 && chance(self->seed, 10);
    place_view(self, made, is_fresh, may_stretch && made->rank == 1);
    if (role == ROLE_READ && chance(self->seed, 3))
        made->step = 0;
    made->is_indexed = chance(self->seed, 7);
    shuffle(self->seed, made->indices, made->is_indexed ? made->extents[0] : 0);
    if (made->is_indexed && (role == ROLE_READ || role == ROLE_ADD) && chance(self->seed, 50))
        for (int k = 0; k < made->extents[0]; k++)
            made->indices[k] /= 2;
}

static bool overlap(const program *whole, const view *a, const view *b)
{
    for (int i = 0; a->array == b->array && i < view_count(a); i++) {
        for (int j = 0, first = view_offset(whole, a, i); j < view_count(b); j++) {
            int second = view_offset(whole, b, j);
            if (first < second + scalars_in(b->element) && second < first + scalars_in(a->element))
                return true;
        }
    }
    return false;
}

static void add_table(maker *self, view *made, role role)
{
    made->array = add_array(self, made->element, made->extents[0]);
    made->component = -1;
    made->step = 1;
    array *table = &self->program->arrays[made->array];
    table->holds_slots = role == ROLE_SLOTS;
    int order[MOST_EXTENT];
    shuffle(self->seed, order, table->count);
    for (int k = 0; role != ROLE_NUMBERS && k < table->count; k++)
        self->program->first[table->offset + k] = role == ROLE_ORDER ? order[k] : role == ROLE_SLOTS ? -1 : 0;
}

static void add_argument(maker *self, step *launch, int index)
{
    const parameter *plan = &launch->kernel->parameters[index];
    int threads = launch->values.threads;
    const int blocks[] = {1, launch->values.row + 1, launch->grid[0], launch->grid[1], threads, threads, threads};
    view *made = &launch->views[index];
    *made = (view){.element = plan->element, .rank = plan->rank, .extents = {1, 1}};
    for (int a = 0; a < plan->rank; a++) {
        axis_plan axis = plan->axes[a];
        made->extents[a] = axis.stride * blocks[axis.base] + axis.halo;
        made->extents[a] += !axis.is_fixed && plan->element.kind != KIND_INT && chance(self->seed, 12);
    }
    if (plan->element.kind == KIND_INT) {
        add_table(self, made, plan->role);
        return;
    }
    choose_view(self, made, plan->role, false, !plan->axes[0].is_fixed);
    for (int k = 0; k < index && plan->role != ROLE_READ; k++)
        if (launch->kernel->parameters[k].role != ROLE_READ && overlap(self->program, made, &launch->views[k]))
            choose_view(self, made, plan->role, true, false);
}

static void make_launch(maker *self, step *launch, const kernel *kernel)
{
    launch->kernel = kernel;
    for (int g = 0; g < 2; g++) {
        int usual = self->sizes[kernel->grid_rank - 1][g];
        launch->grid[g] = chance(self->seed, 85) ? usual : 1 + below(self->seed, usual);
    }
    launch->values.threads = launch->grid[0] * launch->grid[1];
    launch->values.columns = launch->grid[1];
    launch->values.trips = ONE_OF(self->seed, 0, 1, 2, 2, 3, 3);
    launch->values.row = below(self->seed, 3);
    launch->cost_factor = ONE_OF(self->seed, 0, 1, 1000000, 1000000);
    launch->view_count = kernel->parameter_count;
    self->program->takes_slots |= kernel->takes_slots;
    for (int k = 0; k < kernel->parameter_count; k++) {
        add_argument(self, launch, k);
        for (int a = 0; a < 2; a++)
            launch->values.extents[k][a] = launch->views[k].extents[a];
    }
}

// The target is the first view.
static void make_transfer(maker *self, step *transfer)
{
    const array *like = &self->program->arrays[below(self->seed, self->program->array_count)];
    like = like->element.kind == KIND_INT ? self->program->arrays : like;
    int count = like->count > MOST_EXTENT ? MOST_EXTENT : like->count;
    count = chance(self->seed, 40) ? count : 1 + below(self->seed, count);
    transfer->view_count = transfer->action == COPY ? 2 : 1;
    for (int k = 0; k < transfer->view_count; k++) {
        transfer->views[k] = (view){.element = like->element, .rank = 1, .extents = {count, 1}};
        choose_view(self, &transfer->views[k], k ? ROLE_READ : ROLE_WRITE, false, false);
    }
}

void random_program(program *self, uint64_t *seed, const kernel *kernels, int kernel_count)
{
    maker making = {self, seed, {{1, 1}, {1, 1}}};
    making.sizes[0][0] = 1 + below(seed, ONE_OF(seed, 8, 20, 40, 40, 120));
    making.sizes[1][0] = 1 + below(seed, ONE_OF(seed, 3, 3, 16));
    making.sizes[1][1] = 1 + below(seed, 80 / (making.sizes[1][0] + 1));
    self->threads = ONE_OF(seed, 1, 2, 7);
    self->array_count = self->scalar_count = 0;
    self->takes_slots = false;
    self->step_count = 1 + below(seed, MOST_STEPS);
    for (int k = 0; k < self->step_count; k++) {
        step *next = &self->steps[k];
        next->action = k == 0 || chance(seed, 70) ? LAUNCH : ONE_OF(seed, COPY, COPY, FILL, ZERO);
        next->is_dropped = false;
        next->values.factor = next->action == ZERO ? 0 : (float)(2 * random_unit(seed) - 1);
        if (next->action == LAUNCH)
            make_launch(&making, next, &kernels[below(seed, kernel_count)]);
        else
            make_transfer(&making, next);
    }
    self->arrays[0].is_marked = self->arrays[0].is_weighed = true;
    self->arrays[0].is_inner = false;
}

static void print_view(const program *whole, const view *self)
{
    const array *base = &whole->arrays[self->array];
    printf("    array %d of %d%s%s%s%s: component %d, start %d, step %d, shape %d x %d, pads %d and %d%s%s\n",
           self->array, base->count, base->is_marked ? ", marked" : "", base->is_weighed ? ", weighed" : "",
           base->is_wrapped ? ", wrapped" : "", base->is_inner ? ", inner" : "", self->component, self->start,
           self->step, self->extents[0], self->extents[1], self->pads[0], self->pads[1],
           self->is_transposed ? ", transposed" : "", self->is_indexed ? ", indexed" : "");
}

void print_program(const program *self)
{
    printf("  on %d threads:\n", self->threads);
    for (const step *next = self->steps; next < self->steps + self->step_count; next++) {
        if (next->is_dropped)
            continue;
        if (next->action == LAUNCH)
            printf("  k%d over %d x %d, trips %d, row %d, cost times %g\n", next->kernel->number, next->grid[0],
                   next->grid[1], next->values.trips, next->values.row, next->cost_factor);
        else
            printf("  %s\n", next->action == COPY ? "copy" : "fill");
        for (int k = 0; k < next->view_count; k++)
            print_view(self, &next->views[k]);
    }
}
