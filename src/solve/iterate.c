// Conjugate gradients and fixed-point iteration. Each ends only on a residual that was computed afresh.
#include "solve/solve.h"

#include <inttypes.h>
#include <math.h>

// A fixed-point iteration has stalled after this many turns with no smaller residual.
#define STALLED_TURNS 25

struct precision {
    double tolerance, at_worst;
    double negligible; // a residual that underflow would spoil
};

struct iteration {
    struct solver *solver;
    wf_context *context;
    struct captured_operator *operation;
    struct precision precision;
    wf_array *argument, *result; // the operator's
    wf_array *image, *residual, *product;
};

static struct precision precision_of(const struct solve *solve)
{
    struct precision precision = weft_dtype_scalar(solve->step.operands->array->layout.dtype) == WF_SCALAR_F32
                                     ? (struct precision){1e-6, 1e-3, 1e-35}
                                     : (struct precision){1e-13, 1e-8, 1e-150};
    if (solve->options.tolerance > 0)
        precision.tolerance = precision.at_worst = solve->options.tolerance;
    return precision;
}

double weft_solve_tolerance(const struct solve *solve)
{
    return precision_of(solve).tolerance;
}

// NaN after an error.
static double dot(const struct iteration *self, wf_array *first, wf_array *second)
{
    double product = NAN;
    wf_inner(self->product, first, second, WF_ALL_AXES);
    wf_read(self->product, &product, sizeof product);
    return product;
}

static double norm(const struct iteration *self, wf_array *array)
{
    return sqrt(dot(self, array, array));
}

// Returns an array that holds the operator's image of the solver's `x`.
static wf_array *evaluate(const struct iteration *self)
{
    const struct solver *solver = self->solver;
    if (!solver->is_adjoint) {
        wf_copy(self->argument, solver->x);
        weft_operator_apply(self->operation);
        return self->result;
    }
    if (!self->operation->is_linearised && wf_copy(self->argument, solver->point) == WF_OK)
        weft_operator_linearise(self->operation);
    if (self->context->status == WF_OK && weft_tape_follows(self->operation->tape, self->result))
        wf_vjp(self->operation->tape, &(wf_seed){self->result, solver->x}, 1, false);
    return wf_grad(self->argument);
}

static wf_status fail(const struct iteration *self, const char *cause)
{
    const struct solver *solver = self->solver;
    weft_report(self->context, WF_ERROR_SOLVE,
                "%s: %s did not converge: after %" PRId64 " iterations the relative residual is %s, not %g or less: %s",
                solver->solve->step.name, solver->is_adjoint ? "the solve for the gradient" : "the solve",
                solver->report.iterations, weft_real_text(solver->report.residual, WF_SCALAR_F32).text,
                self->precision.at_worst, cause);
    return self->context->status;
}

// Returns whether the iterations are over, with an error on the context if they failed.
static bool concludes(const struct iteration *self, double residual, double scale, bool has_stalled)
{
    struct solver *solver = self->solver;
    const struct precision *precision = &self->precision;
    solver->report.residual = residual == 0 ? 0 : (float)(residual / scale);
    if (!isfinite(residual + scale))
        fail(self, "it met an infinity or a NaN");
    else if (residual <= (has_stalled ? precision->at_worst : precision->tolerance) * scale + precision->negligible)
        return true;
    else if (solver->report.iterations >= solve_most_iterations(solver->solve))
        fail(self, "raise most_iterations or the tolerance");
    else if (has_stalled && solver->solve->is_linear)
        fail(self, "the operator is not linear and symmetric, or rounding allows no less");
    return self->context->status != WF_OK;
}

// The direction is kept divided by its residual's share of the first square, so that each update is one axpy.
static void descend(const struct iteration *self, double first_square, double goal)
{
    struct solver *solver = self->solver;
    wf_array *direction = self->argument;
    wf_copy(direction, self->residual);
    while (solver->report.iterations < solve_most_iterations(solver->solve) &&
           weft_operator_apply(self->operation) == WF_OK) {
        double curvature = dot(self, direction, self->result);
        if (!(curvature > 0)) {
            fail(self, curvature <= 0 ? "the operator is not positive definite" : "it met an infinity or a NaN");
            return;
        }
        wf_axpy(solver->x, first_square / curvature, direction);
        wf_axpy(self->residual, -first_square / curvature, self->result);
        solver->report.iterations++;
        double square = dot(self, self->residual, self->residual);
        if (!(square > goal * goal))
            return;
        wf_axpy(direction, first_square / square, self->residual);
    }
}

// The adjoint's residual is that of the transpose. So an operator that is not symmetric cannot give a wrong gradient.
static void conjugate_gradients(const struct iteration *self)
{
    struct solver *solver = self->solver;
    double scale = norm(self, solver->b), previous = INFINITY;
    if (scale == 0)
        wf_zero(solver->x);
    for (;;) {
        wf_copy(self->residual, solver->b);
        if (!solver->is_adjoint || previous < INFINITY)
            wf_axpy(self->residual, -1, evaluate(self));
        double residual = norm(self, self->residual);
        if (concludes(self, residual, scale, residual > previous / 2))
            return;
        previous = residual;
        descend(self, residual * residual, self->precision.tolerance * scale / 2 + self->precision.negligible / 2);
    }
}

static void fixed_point(const struct iteration *self)
{
    struct solver *solver = self->solver;
    // An iteration that tends to zero would never be small beside itself.
    double least_scale = self->precision.tolerance * norm(self, solver->x), best = INFINITY;
    for (int64_t best_turn = 0;; solver->report.iterations++) {
        wf_copy(self->image, evaluate(self));
        if (solver->b)
            wf_axpy(self->image, 1, solver->b);
        wf_copy(self->residual, self->image);
        wf_axpy(self->residual, -1, solver->x);
        double residual = norm(self, self->residual);
        best_turn = residual < best ? solver->report.iterations : best_turn;
        best = fmin(best, residual);
        if (concludes(self, residual, fmax(norm(self, self->image), least_scale),
                      solver->report.iterations - best_turn >= STALLED_TURNS))
            return;
        wf_copy(solver->x, self->image);
    }
}

wf_status weft_iterate(struct solver *solver)
{
    struct captured_operator *operation = &solver->solve->operation;
    wf_context *context = solver->x->context;
    const char *name = solver->solve->step.name;
    struct iteration self = {solver,
                             context,
                             operation,
                             precision_of(solver->solve),
                             cell_at(operation, CELL_X)->array,
                             cell_at(operation, CELL_RESULT)->array,
                             solver->solve->is_linear ? NULL : weft_stand_in(name, solver->x, false),
                             weft_stand_in(name, solver->x, false),
                             wf_zeros(context, WF_F64, WF_SHAPE(1))};
    // A NaN goes on to the gradients, where a backward pass looks for it.
    if (solver->is_adjoint && !isfinite(norm(&self, solver->b))) {
        wf_fill_scalar(solver->x, NAN);
        evaluate(&self);
    } else {
        (solver->solve->is_linear ? conjugate_gradients : fixed_point)(&self);
    }
    wf_release(self.image);
    wf_release(self.residual);
    wf_release(self.product);
    return context->status;
}
