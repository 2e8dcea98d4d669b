// Running an operator's steps.
#include "solve/operator.h"

wf_status weft_operator_open(struct captured_operator *self, const struct step_call *call)
{
    wf_context *context = self->tape->context;
    for (int index = 0; index < cell_count(self); index++) {
        struct cell *cell = cell_at(self, index);
        struct storage *storage = cell->array->storage;
        cell->given =
            cell->operand ? buffer_contents(context, call->bindings[cell->operand].data) + cell->used.begin : NULL;
        storage->buffer = weft_buffer_create(context, storage->size, cell->is_written ? NULL : cell->given);
        if (!storage->buffer)
            return WF_ERROR_MEMORY;
    }
    return WF_OK;
}

static void forget_linearisation(struct captured_operator *self)
{
    if (!self->is_linearised)
        return;
    weft_tape_forget_run(self->tape);
    for (struct step *step = self->tape->first_step; step; step = step->next)
        step->has_adjoint = false;
    self->is_linearised = false;
}

void weft_operator_close(struct captured_operator *self)
{
    forget_linearisation(self);
    for (int index = 0; index < cell_count(self); index++) {
        struct storage *storage = cell_at(self, index)->array->storage;
        weft_buffer_retire(self->tape->context, storage->buffer);
        storage->buffer = NULL;
        storage->ruined = NO_RANGE;
    }
}

// Each application starts from the same contents.
static wf_status reset_cells(struct captured_operator *self)
{
    wf_context *context = self->tape->context;
    forget_linearisation(self);
    for (int index = 0; index < cell_count(self); index++) {
        const struct cell *cell = cell_at(self, index);
        struct storage *storage = cell->array->storage;
        if (!cell->is_written || !cell->is_read_first)
            continue;
        storage->buffer->is_blank = !cell->given;
        if (cell->given)
            weft_copy_region(context, storage->buffer->bytes, cell->given, &storage->root);
    }
    return context->status;
}

wf_status weft_operator_apply(struct captured_operator *self)
{
    TRY(reset_cells(self));
    for (struct step *step = self->tape->first_step; step; step = step->next)
        TRY(weft_step_run(self->tape->context, step));
    return WF_OK;
}

wf_status weft_operator_linearise(struct captured_operator *self)
{
    TRY(reset_cells(self));
    self->is_linearised = true;
    self->tape->is_spoiled = false;
    return wf_replay(self->tape);
}
