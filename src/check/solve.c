// Runs a solve on the reference device. Each number's value and its moved value are solved for apart, and so closely
// that their difference is that of the exact solutions.
#include "solve/solve.h"

#include "check/reference.h"

// The relative residual to reach is 2 to this power, which takes some times as many iterations as a float's.
#define RESIDUAL_EXPONENT (-3 * NUMBER_BITS / 4)
#define MORE_ITERATIONS 16

// A run with rounding gives each move this many times the solve's tolerance as its error.
#define TOLERANCE_MARGIN 16

struct solution {
    struct reference *reference;
    const struct solve *solve;
    struct image *const *operands;
    struct image *cells;
    struct heap heap;
    int64_t count, iterations;
    struct number *x, *b, *residual, *direction, *image;
};

static mpfr_ptr track_of(struct number *number, int track)
{
    return track ? number->moved : number->value;
}

static void read_vector(const struct solution *self, struct number *vector, const struct image *image,
                        const struct layout *layout)
{
    for (int64_t k = 0; k < self->count; k++) {
        struct spot spot = weft_spot_in_layout(layout, k);
        weft_image_read(image, spot.offset, spot.scalar, &vector[k]);
        mpfr_set(vector[k].moved, number_moved(&vector[k]), MPFR_RNDN);
        vector[k].is_moved = true;
    }
}

static void write_vector(const struct solution *self, struct image *image, const struct layout *layout,
                         const struct number *vector)
{
    for (int64_t k = 0; k < self->count; k++) {
        struct spot spot = weft_spot_in_layout(layout, k);
        weft_image_write(image, &self->reference->arithmetic, spot.offset, spot.scalar, &vector[k]);
    }
}

// Gives a cell its operand's contents, or zeros.
static void fill_cell(const struct solution *self, int index)
{
    const struct cell *cell = cell_at(&self->solve->operation, index);
    const struct layout *root = &cell->array->layout;
    struct number number;
    weft_number_start(&number, WF_SCALAR_F64);
    for (int64_t k = 0, count = layout_scalars(root); k < count; k++) {
        struct spot spot = weft_spot_in_layout(root, k);
        if (cell->operand)
            weft_image_read(self->operands[cell->operand], cell->used.begin + spot.offset, spot.scalar, &number);
        weft_image_write(&self->cells[index], &self->reference->arithmetic, spot.offset, spot.scalar, &number);
    }
}

// Sets `image`. Returns false after an error.
static bool apply(struct solution *self, const struct number *vector)
{
    const struct captured_operator *operation = &self->solve->operation;
    struct reference *reference = self->reference;
    if (self->iterations / MORE_ITERATIONS > solve_most_iterations(self->solve))
        weft_report(reference->context, WF_ERROR_SOLVE, "%s: %s does not converge on the reference device",
                    reference->function, self->solve->step.name);
    for (int index = 0; index < cell_count(operation); index++)
        if (index != CELL_X && cell_at(operation, index)->is_read_first &&
            (self->iterations == 0 || cell_at(operation, index)->is_written))
            fill_cell(self, index);
    self->iterations++;
    write_vector(self, &self->cells[CELL_X], &cell_at(operation, CELL_X)->array->layout, vector);
    for (const struct step *step = operation->tape->first_step; step; step = step->next) {
        struct image *images[WF_MAX_ARRAYS];
        for (int k = 0; k < step->operand_count; k++)
            images[k] = &self->cells[cell_of(operation, step->operands[k].array)];
        weft_reference_step_on(reference, step, images);
    }
    read_vector(self, self->image, &self->cells[CELL_RESULT], &cell_at(operation, CELL_RESULT)->array->layout);
    return reference->context->status == WF_OK;
}

static void dot(const struct solution *self, struct number *sum, struct number *first, struct number *second)
{
    weft_number_start(sum, WF_SCALAR_F64);
    for (int track = 0; track < 2; track++)
        for (int64_t k = 0; k < self->count; k++)
            mpfr_fma(track_of(sum, track), track_of(&first[k], track), track_of(&second[k], track),
                     track_of(sum, track), MPFR_RNDN);
}

// Sets `target` to first + sign * above / below * second. A track that has converged exactly adds nothing.
static void combine(const struct solution *self, struct number *target, struct number *first, int sign,
                    struct number *above, struct number *below, struct number *second)
{
    MPFR_DECL_INIT(factor, NUMBER_BITS);
    for (int track = 0; track < 2; track++) {
        mpfr_set_si(factor, above && mpfr_zero_p(track_of(below, track)) ? 0 : sign, MPFR_RNDN);
        if (above && !mpfr_zero_p(factor)) {
            mpfr_mul(factor, factor, track_of(above, track), MPFR_RNDN);
            mpfr_div(factor, factor, track_of(below, track), MPFR_RNDN);
        }
        for (int64_t k = 0; k < self->count; k++)
            mpfr_fma(track_of(&target[k], track), factor, track_of(&second[k], track), track_of(&first[k], track),
                     MPFR_RNDN);
    }
}

// Sets the residual's square. A move gives the scale too, and a NaN ends the iterations.
static bool is_solved(const struct solution *self, struct number *square, struct number *scale_of)
{
    struct number scale;
    dot(self, square, self->residual, self->residual);
    dot(self, &scale, scale_of, scale_of);
    mpfr_add(scale.value, scale.value, scale.moved, MPFR_RNDN);
    mpfr_add_d(scale.value, scale.value, 0x1p-1000, MPFR_RNDN);
    mpfr_mul_2si(scale.value, scale.value, 2L * RESIDUAL_EXPONENT, MPFR_RNDN);
    return !mpfr_greater_p(square->value, scale.value) && !mpfr_greater_p(square->moved, scale.value);
}

static void conjugate_gradients(struct solution *self)
{
    struct number squares[2], curvature;
    while (apply(self, self->x)) {
        combine(self, self->residual, self->b, -1, NULL, NULL, self->image);
        if (is_solved(self, squares, self->b))
            return;
        combine(self, self->direction, self->residual, 0, NULL, NULL, self->residual);
        for (int now = 0; apply(self, self->direction); now = !now) {
            dot(self, &curvature, self->direction, self->image);
            combine(self, self->x, self->x, 1, &squares[now], &curvature, self->direction);
            combine(self, self->residual, self->residual, -1, &squares[now], &curvature, self->image);
            if (is_solved(self, &squares[!now], self->b))
                break;
            combine(self, self->direction, self->residual, 1, &squares[!now], &squares[now], self->direction);
        }
    }
}

static void fixed_point(struct solution *self)
{
    struct number square;
    for (bool is_done = false; !is_done && apply(self, self->x);) {
        combine(self, self->residual, self->image, -1, NULL, NULL, self->x);
        combine(self, self->x, self->image, 0, NULL, NULL, self->image);
        is_done = is_solved(self, &square, self->x);
    }
}

static wf_status set_up(struct solution *self)
{
    const struct captured_operator *operation = &self->solve->operation;
    wf_context *context = self->reference->context;
    struct number **vectors[] = {&self->x, &self->b, &self->residual, &self->direction, &self->image};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++) {
        struct number *vector = *vectors[v] =
            weft_heap_allocate(context, &self->heap, (size_t)self->count, sizeof *vector);
        for (int64_t k = 0; vector && k < self->count; k++) {
            weft_number_start(&vector[k], WF_SCALAR_F64);
            vector[k].is_moved = true;
        }
    }
    self->cells = weft_heap_allocate(context, &self->heap, (size_t)cell_count(operation), sizeof *self->cells);
    for (int index = 0; self->cells && index < cell_count(operation); index++)
        weft_image_open(context, &self->cells[index], cell_at(operation, index)->storage->size, NULL);
    return context->status;
}

static void add_errors(const struct solution *self)
{
    struct arithmetic *arithmetic = &self->reference->arithmetic;
    double error = TOLERANCE_MARGIN * weft_solve_tolerance(self->solve);
    for (struct number *number = self->x; arithmetic->rounding && number < self->x + self->count; number++)
        mpfr_add_d(number->moved, number->moved, weft_number_move(number) * error * scrambled(++arithmetic->draws),
                   MPFR_RNDN);
}

void weft_reference_solve(struct reference *reference, const struct step *step, struct image *const *images)
{
    const struct layout *layout = &step->operands->array->layout;
    struct solution self = {reference, (const struct solve *)step, images, .count = layout_scalars(layout)};
    if (set_up(&self) == WF_OK) {
        uint64_t rounding = reference->arithmetic.rounding;
        double done = reference->progress.done;
        reference->arithmetic.rounding = 0;
        read_vector(&self, self.x, images[0], layout);
        if (self.solve->is_linear)
            read_vector(&self, self.b, images[1], &step->operands[1].array->layout);
        (self.solve->is_linear ? conjugate_gradients : fixed_point)(&self);
        reference->arithmetic.rounding = rounding;
        reference->progress.done = done;
        add_errors(&self);
        write_vector(&self, images[0], layout, self.x);
    }
    for (int index = 0; self.cells && index < cell_count(&self.solve->operation); index++)
        weft_image_close(&self.cells[index]);
    weft_heap_clear(reference->context, &self.heap);
}
