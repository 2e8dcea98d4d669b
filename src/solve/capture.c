// Catching the steps of an operator, and moving them onto storages of its own.
#include "solve/operator.h"

// The context's walks over its arrays expect each to have a buffer.
static wf_array *unlisted(wf_array *array)
{
    if (array) {
        list_remove(&array->link);
        list_clear(&array->link);
    }
    return array;
}

// Until the cell is settled, `outer` is a view of all of the program's storage.
static struct cell *enter_cell(struct captured_operator *self, wf_array *array)
{
    int known = cell_of(self, array);
    if (known >= 0)
        return cell_at(self, known);
    struct cell *cell = weft_vector_extend(array->context, &self->cells, sizeof *cell);
    if (!cell)
        return NULL;
    *cell = (struct cell){array->storage, .outer = unlisted(weft_view_create(array, &array->storage->root))};
    return cell->outer ? cell : NULL;
}

static wf_status note_uses(struct captured_operator *self, const struct step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        struct cell *cell = enter_cell(self, operand->array);
        if (!cell)
            return WF_ERROR_MEMORY;
        cell->name = cell->name ? cell->name : operand->name;
        cell->used = range_hull(cell->used, range_hull(operand->read, operand->write));
        cell->is_read_first |= !range_contains(cell->set, operand->read);
        cell->is_written |= !range_is_empty(operand->write);
    }
    for (int k = 0; k < step->operand_count; k++) {
        struct cell *cell = cell_at(self, cell_of(self, step->operands[k].array));
        if (step->operands[k].flags & OPERAND_SOLID)
            cell->set = range_join(cell->set, step->operands[k].write);
    }
    return WF_OK;
}

// The elements of the program's storage that the cell stands for. One row of a long history should not cost all of it.
static struct layout window_of(const struct cell *cell, bool is_whole)
{
    struct layout window = cell->outer->storage->root;
    int64_t size = (int64_t)window.dtype->size, first = cell->used.begin / size;
    if (is_whole || !weft_layout_is_packed(&window))
        return window;
    window = weft_packed_layout(window.dtype, WF_SHAPE((cell->used.end + size - 1) / size - first));
    window.offset = first * size;
    return window;
}

static wf_status settle_cell(const char *function, struct cell *cell, int index)
{
    wf_array *whole = cell->outer;
    wf_context *context = whole->context;
    bool is_parameter = cell->is_read_first && index >= FIXED_CELLS;
    if (index == CELL_X && cell->is_written)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the operator writes its argument 'x'", function);
    if (index == CELL_RESULT && !cell->is_written)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the operator does not write its 'result'", function);
    cell->is_read_first |= index == CELL_RESULT && range_size(cell->set) < whole->storage->size;
    struct layout window = window_of(cell, index < FIXED_CELLS), root = window;
    cell->used = weft_layout_range(&window);
    root.offset -= cell->used.begin;
    if (is_parameter && !whole->storage->buffer)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the operator releases an array that it must read again",
                         function);
    cell->outer = is_parameter ? unlisted(weft_view_create(whole, &window)) : NULL;
    wf_release(whole);
    cell->array = unlisted(weft_array_create(context, &root, NULL));
    return context->status;
}

static struct range shifted(struct range range, int64_t distance)
{
    return range_is_empty(range) ? NO_RANGE : (struct range){range.begin + distance, range.end + distance};
}

static wf_status move_operand(struct captured_operator *self, struct operand *operand)
{
    const struct cell *cell = cell_at(self, cell_of(self, operand->array));
    struct layout layout = operand->array->layout;
    layout.offset -= cell->used.begin;
    wf_array *moved = unlisted(weft_view_over(operand->array, cell->array->storage, &layout));
    if (!moved)
        return WF_ERROR_MEMORY;
    array_unreference(operand->array);
    operand->array = moved;
    moved->references++;
    wf_release(moved);
    operand->read = shifted(operand->read, -cell->used.begin);
    operand->write = shifted(operand->write, -cell->used.begin);
    return WF_OK;
}

static wf_status move_steps(const char *function, struct captured_operator *self)
{
    for (const struct step *step = self->tape->first_step; step; step = step->next)
        TRY(note_uses(self, step));
    for (int index = 0; index < cell_count(self); index++)
        TRY(settle_cell(function, cell_at(self, index), index));
    for (struct step *step = self->tape->first_step; step; step = step->next)
        for (int k = 0; k < step->operand_count; k++)
            TRY(move_operand(self, &step->operands[k]));
    for (int index = 0; index < cell_count(self); index++)
        cell_at(self, index)->storage = cell_at(self, index)->array->storage;
    weft_operator_close(self);
    return WF_OK;
}

wf_status weft_operator_capture(const char *function, struct captured_operator *self, const wf_array *x,
                                wf_operator apply, void *user)
{
    wf_context *context = x->context;
    struct layout packed = weft_packed_layout(x->layout.dtype, x->shape);
    wf_array *argument = weft_array_create(context, &packed, NULL), *result = weft_array_create(context, &packed, NULL);
    self->tape = weft_tape_create(context, &(wf_tape_options){.replays_continue = true, .memory_budget = SIZE_MAX});
    if (context->status == WF_OK && enter_cell(self, argument) && enter_cell(self, result)) {
        wf_tape *outer = context->tape;
        context->tape = self->tape;
        self->tape->capturer = function;
        wf_status status = apply(result, argument, user);
        self->tape->capturer = NULL;
        context->tape = outer;
        if (status != WF_OK)
            weft_report(context, status, "%s: the operator failed", function);
    }
    wf_release(argument);
    wf_release(result);
    TRY(context->status);
    return move_steps(function, self);
}

void weft_operator_destroy(wf_context *context, struct captured_operator *self)
{
    wf_tape_destroy(self->tape);
    for (int index = 0; index < cell_count(self); index++) {
        wf_release(cell_at(self, index)->array);
        wf_release(cell_at(self, index)->outer);
    }
    vector_clear(context, &self->cells);
}
