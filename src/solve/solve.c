// The step of a solve, and its adjoint by the implicit function theorem.
//
// If A(x, p) = b, the weights w that solve A_x' w = x's gradient give b the gradient w, and p the gradient -A_p' w. If
// x = f(x, p), those that solve w = f_x' w + x's gradient give p the gradient f_p' w.
#include "solve/solve.h"

#include <math.h>

// What the context is doing, and must not do to the steps within a solve.
struct surroundings {
    wf_tape *tape;
    struct link marked;
    struct inspection inspection;
    wf_path path;
};

// A failure that the device has yet to report belongs to the outer tape.
static struct surroundings step_inside(wf_context *context)
{
    wf_sync(context);
    struct surroundings outer = {context->tape, context->marked, context->inspection, context->path};
    context->tape = NULL;
    list_clear(&context->marked);
    context->inspection.search = NULL;
    context->inspection.checks &= ~(unsigned)WF_CHECK_FINITE;
    return outer;
}

static void step_outside(wf_context *context, const struct surroundings *outer)
{
    context->tape = outer->tape;
    context->marked = outer->marked;
    context->inspection = outer->inspection;
    context->path = outer->path;
}

static struct place place_of(wf_array *array)
{
    return (struct place){storage_contents(array->context, array->storage), &array->layout};
}

// A packed copy of elements like the solution's, or of zeros if `bytes` is NULL.
static wf_array *take(const struct step *step, char *bytes, const struct layout *layout)
{
    wf_array *copy = weft_stand_in(step->name, step->operands->array, false);
    if (copy && bytes) {
        copy->storage->buffer->is_blank = false;
        copy->context->device->transfer(copy->context, TRANSFER_COPY, place_of(copy),
                                        (struct place){bytes, layout ? layout : &copy->layout});
    }
    return copy;
}

static wf_array *take_operand(wf_context *context, const struct step *step, int index, struct buffer *buffer)
{
    return take(step, buffer_contents(context, buffer), &step->operands[index].array->layout);
}

static void deliver(wf_context *context, struct step *step, struct step_call *call, wf_array *solution)
{
    struct place found = place_of(solution);
    if (call->is_recorded && step->has_adjoint) {
        char *kept = weft_notes_extend(context, &step->notes, array_bytes(solution));
        if (!kept)
            return;
        weft_copy_region(context, kept, found.bytes, found.layout);
    }
    struct place x = {overwritten_bytes(context, step->operands, call->bindings->data), &step->operands->array->layout};
    context->device->transfer(context, TRANSFER_COPY, x, found);
    call->failed_midway = context->status != WF_OK;
}

static wf_status run(wf_context *context, struct step *step, struct step_call *call)
{
    struct solve *solve = (struct solve *)step;
    struct surroundings outer = step_inside(context);
    struct solver solver = {solve, .x = take_operand(context, step, 0, call->bindings[0].source),
                            .b = solve->is_linear ? take_operand(context, step, 1, call->bindings[1].source) : NULL};
    if (context->status == WF_OK && weft_operator_open(&solve->operation, call) == WF_OK &&
        weft_iterate(&solver) == WF_OK)
        deliver(context, step, call, solver.x);
    weft_operator_close(&solve->operation);
    wf_release(solver.x);
    wf_release(solver.b);
    step_outside(context, &outer);
    if (solve->report)
        *solve->report = solver.report;
    solve->report = NULL;
    return context->status;
}

// ---- The adjoint

static void give(wf_context *context, const struct step *step, const struct step_call *call, int index, wf_array *part)
{
    struct place sum = {buffer_contents(context, call->bindings[index].gradient), &step->operands[index].array->layout};
    context->device->transfer(context, TRANSFER_ADD_REAL, sum, place_of(part));
}

static void give_gradients(wf_context *context, struct solver *solver, const struct step_call *call)
{
    const struct solve *solve = solver->solve;
    if (solve->is_linear && (call->gradients & bit(1)))
        give(context, &solve->step, call, 1, solver->x);
    for (int index = FIXED_CELLS; index < cell_count(&solve->operation); index++) {
        const struct cell *cell = cell_at(&solve->operation, index);
        if (!cell->array->storage->gradient)
            continue;
        wf_array *part = wf_grad(cell->array);
        wf_array *negative = solve->is_linear && part ? weft_stand_in(solve->step.name, part, false) : NULL;
        if (negative)
            wf_axpy(negative, -1, part);
        if (part && context->status == WF_OK)
            give(context, &solve->step, call, cell->operand, negative ? negative : part);
        wf_release(negative);
    }
}

static void pull_back(wf_context *context, struct solver *solver, const struct step_call *call)
{
    struct captured_operator *operation = &solver->solve->operation;
    for (int index = 0; index < cell_count(operation); index++) {
        const struct cell *cell = cell_at(operation, index);
        if (index == CELL_X || (cell->operand && (call->gradients & bit(cell->operand))))
            wf_require_grad(cell->array);
    }
    if (context->status == WF_OK && weft_operator_open(operation, call) == WF_OK && weft_iterate(solver) == WF_OK)
        give_gradients(context, solver, call);
    weft_operator_close(operation);
    for (int index = 0; index < cell_count(operation); index++)
        weft_array_unmark(cell_at(operation, index)->array);
}

// The guess has no part in the solution, so the gradient of x is cut before b, which may be x, gets its own.
static wf_status adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    struct surroundings outer = step_inside(context);
    context->inspection.is_silent = true;
    context->path = call->path;
    struct solver solver = {(struct solve *)step, true, take(step, step->notes.bytes, NULL), take(step, NULL, NULL),
                            .b = take_operand(context, step, 0, call->bindings[0].gradient)};
    struct place gradient = {call->bindings[0].gradient->bytes, &step->operands->array->layout};
    context->device->transfer(context, TRANSFER_ZERO, gradient, gradient);
    if (call->gradients & ~bit(0))
        pull_back(context, &solver, call);
    wf_release(solver.point);
    wf_release(solver.x);
    wf_release(solver.b);
    step_outside(context, &outer);
    return context->status;
}

static void destroy(wf_context *context, struct step *step)
{
    weft_operator_destroy(context, &((struct solve *)step)->operation);
}

const struct step_type weft_solve_type = {
    .run = run, .adjoint = adjoint, .cuts_solids = true, .destroy = destroy, .dual = weft_solve_dual};

// ---- Submitting

static void set_operands(struct solve *solve, wf_array *x, wf_array *b)
{
    struct step *step = &solve->step;
    struct operand *solution = step_overwrite(step, 0, "x", x);
    solution->read = x->range;
    solution->depends_on = step_used(step, true) & ~bit(0);
    if (b)
        step_use(step, 1, "b", b)->read = b->range;
    for (int index = FIXED_CELLS; index < cell_count(&solve->operation); index++) {
        struct cell *cell = cell_at(&solve->operation, index);
        if (!cell->outer)
            continue;
        struct operand *parameter = step_use(step, cell->operand, cell->name, cell->outer);
        parameter->read = cell->outer->range;
        parameter->needed_for = UINT64_MAX;
        wf_release(cell->outer);
        cell->outer = NULL;
    }
    for (const struct step *inner = solve->operation.tape->first_step; inner; inner = inner->next)
        step->has_effects |= inner->has_effects || inner->is_ordered;
}

static wf_status check_solve(const char *function, wf_array *x, wf_array *b, wf_operator apply,
                             const wf_solve_options *options)
{
    wf_context *context = x->context;
    wf_scalar scalar = weft_dtype_scalar(x->layout.dtype);
    if (!apply)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the operator is NULL", function);
    if (scalar != WF_SCALAR_F32 && scalar != WF_SCALAR_F64)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: 'x' must be made of floats or of doubles, but is of %s",
                         function, x->layout.dtype->name);
    if (!(options->tolerance >= 0 && options->tolerance < 1) || options->most_iterations < 0)
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "%s: the tolerance must be from 0 to below 1, and most_iterations must not be negative",
                         function);
    if (b)
        TRY(weft_check_alike(function, x, b));
    return weft_check_writable(function, "x", x, false);
}

wf_status weft_solve(const char *function, wf_array *x, wf_array *b, wf_operator apply, void *user,
                     const wf_solve_options *options, wf_solve_report *report)
{
    wf_solve_options given = options ? *options : (wf_solve_options){0};
    if (report)
        *report = (wf_solve_report){0};
    TRY(array_status(x));
    TRY(check_solve(function, x, b, apply, &given));
    wf_context *context = x->context;
    if (x->count == 0)
        return WF_OK;
    struct captured_operator operation = {0};
    weft_operator_capture(function, &operation, x, apply, user);
    int count = b ? 2 : 1;
    for (int index = 0; index < cell_count(&operation); index++)
        cell_at(&operation, index)->operand = cell_at(&operation, index)->outer ? count++ : 0;
    if (count > WF_MAX_ARRAYS)
        weft_report(context, WF_ERROR_ARGUMENT,
                    "%s: with those that the operator reads there are %d arrays, of at most %d", function, count,
                    WF_MAX_ARRAYS);
    struct solve *solve =
        context->status == WF_OK ? weft_step_create(context, &weft_solve_type, function, sizeof *solve, count) : NULL;
    if (!solve) {
        weft_operator_destroy(context, &operation);
        return context->status;
    }
    solve->operation = operation;
    solve->is_linear = b != NULL;
    solve->options = given;
    solve->report = context->tape && context->tape->capturer ? NULL : report;
    set_operands(solve, x, b);
    return weft_step_submit(context, &solve->step);
}

wf_status wf_solve_cg(wf_array *x, wf_array *b, wf_operator apply, void *user, const wf_solve_options *options,
                      wf_solve_report *report)
{
    if (!x != !b)
        weft_check_alike("wf_solve_cg", x ? x : b, NULL);
    return weft_solve("wf_solve_cg", x, b, apply, user, options, report);
}

wf_status wf_solve_fixed_point(wf_array *x, wf_operator apply, void *user, const wf_solve_options *options,
                               wf_solve_report *report)
{
    return weft_solve("wf_solve_fixed_point", x, NULL, apply, user, options, report);
}
