// Sending and receiving, as steps.
//
// A message says whether it carries a gradient, and just those that do are answered in every backward pass, whatever
// else the receiver does there. A receipt keeps its message, so repeating it under a budget needs no other rank.
#include "mpi/group.h"

#include <string.h>

// It comes before the packed elements. An answer has only the stamp, and no elements if they are all zero.
struct label {
    _Alignas(UNIT) uint64_t stamp;
    uint64_t form; // of the dtype and the shape
    wf_shape shape;
    bool is_recorded, is_connected, carries_gradient;
    char purpose[32], dtype[32];
};

struct message {
    struct step step;
    const char *purpose;
    int rank;
    uint64_t stamp;        // in the last run
    struct parcel *parcel; // that was received
};

static struct label *label_of(struct parcel *parcel)
{
    return (struct label *)parcel->bytes;
}

static void mix_leaf(void *state, struct leaf leaf)
{
    uint64_t *hash = state;
    *hash = mixed(mixed(mixed(*hash, leaf.scalar), leaf.offset), (uint64_t)leaf.count);
}

static uint64_t form_of(const wf_array *array)
{
    uint64_t hash = array->layout.dtype->size;
    weft_each_leaf(array->layout.dtype, 0, mix_leaf, &hash);
    for (int a = 0; a < array->shape.rank; a++)
        hash = mixed(hash, (uint64_t)array->shape.extent[a]);
    return hash;
}

// Sends a label, and the array's elements in `buffer` unless that is NULL.
static wf_status post(const struct message *message, const struct label *label, struct buffer *buffer, enum tag tag)
{
    const wf_array *array = message->step.operands->array;
    wf_context *context = array->context;
    wf_sync(context);
    TRY(weft_mpi_check_open(context, message->step.name));
    struct parcel *parcel = weft_parcel_create(context, sizeof *label + (buffer ? array_bytes(array) : 0));
    if (!parcel)
        return context->status;
    memcpy(parcel->bytes, label, sizeof *label);
    struct layout packed = weft_packed_layout(array->layout.dtype, array->shape);
    if (buffer)
        context->device->transfer(context, TRANSFER_COPY, (struct place){parcel->bytes + sizeof *label, &packed},
                                  (struct place){buffer_contents(context, buffer), &array->layout});
    return weft_parcel_post(group_of(context), parcel, message->rank, tag);
}

static struct parcel *await(wf_context *context, const struct message *message, enum tag tag)
{
    if (weft_mpi_check_open(context, message->step.name) != WF_OK)
        return NULL;
    return weft_parcel_await(group_of(context), message->step.name, message->rank, tag);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the device writes through the place
static void unpack(enum transfer transfer, const wf_array *array, char *bytes, struct parcel *parcel)
{
    struct layout packed = weft_packed_layout(array->layout.dtype, array->shape);
    array->context->device->transfer(array->context, transfer, (struct place){bytes, &array->layout},
                                     (struct place){parcel->bytes + sizeof(struct label), &packed});
}

// ---- Sending

static wf_status meet_sent(wf_context *context, struct step *step, struct activity *activity)
{
    (void)activity;
    step->has_adjoint = weft_tape_follows(context->tape, step->operands->array);
    step->sources = step->has_adjoint ? bit(0) : 0;
    return WF_OK;
}

static wf_status run_send(wf_context *context, struct step *step, struct step_call *call)
{
    struct message *message = (struct message *)step;
    const wf_array *array = step->operands->array;
    struct group *group = group_of(context);
    if (call->is_repeated)
        return WF_OK;
    message->stamp = mixed(mixed(1, (uint64_t)group->peers.rank), ++group->stamped);
    struct label label = {.stamp = message->stamp,
                          .form = form_of(array),
                          .shape = array->shape,
                          .is_recorded = call->is_recorded,
                          .is_connected = call->is_recorded && step->operands->slot->is_connected,
                          .carries_gradient = step->has_adjoint};
    strncpy(label.purpose, message->purpose, sizeof label.purpose - 1);
    strncpy(label.dtype, array->layout.dtype->name, sizeof label.dtype - 1);
    return post(message, &label, call->bindings->source, TAG_ARRAY);
}

static wf_status send_adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    const struct message *message = (const struct message *)step;
    struct parcel *answer = await(context, message, TAG_GRADIENT);
    if (!answer)
        return context->status;
    if (label_of(answer)->stamp != message->stamp)
        weft_report(context, WF_ERROR_RANK, "%s: rank %d answers another message", step->name, message->rank);
    else if (answer->size > sizeof(struct label))
        unpack(TRANSFER_ADD_REAL, step->operands->array, buffer_contents(context, call->bindings->gradient), answer);
    weft_parcel_destroy(context, answer);
    return context->status;
}

static const struct step_type send_type = {
    .run = run_send, .adjoint = send_adjoint, .meet = meet_sent, .only_moves = true};

// ---- Receiving

static void drop_parcel(wf_context *context, struct step *step)
{
    struct message *message = (struct message *)step;
    weft_parcel_destroy(context, message->parcel);
    message->parcel = NULL;
}

static wf_status take_message(wf_context *context, struct message *message, bool is_recorded)
{
    const wf_array *array = message->step.operands->array;
    const char *function = message->step.name;
    drop_parcel(context, &message->step);
    message->parcel = await(context, message, TAG_ARRAY);
    if (!message->parcel)
        return context->status;
    const struct label *label = label_of(message->parcel);
    message->stamp = label->stamp;
    if (strcmp(label->purpose, message->purpose) != 0)
        return weft_fail(context, WF_ERROR_RANK, "%s: the ranks are out of step: this one is at %s, and rank %d at %s",
                         function, message->purpose, message->rank, label->purpose);
    if (label->form != form_of(array))
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "%s: rank %d sent a %s array of shape %s, not a %s array of shape %s", function, message->rank,
                         label->dtype, weft_tuple_text(label->shape.rank, label->shape.extent).text,
                         array->layout.dtype->name, weft_tuple_text(array->shape.rank, array->shape.extent).text);
    if (label->is_recorded != is_recorded)
        return weft_fail(context, WF_ERROR_TAPE, "%s: the message from rank %d is recorded only where it is %s",
                         function, message->rank, is_recorded ? "received" : "sent");
    return WF_OK;
}

static wf_status meet_received(wf_context *context, struct step *step, struct activity *activity)
{
    struct message *message = (struct message *)step;
    TRY(take_message(context, message, true));
    const struct label *label = label_of(message->parcel);
    activity->is_connected = label->is_connected;
    if (label->carries_gradient) {
        activity->gains = step->targets = bit(0);
        step->starts = range_is_empty(step->operands->slot->active) ? bit(0) : 0;
        step->has_adjoint = true;
    }
    return WF_OK;
}

static wf_status run_receive(wf_context *context, struct step *step, struct step_call *call)
{
    struct message *message = (struct message *)step;
    if (!call->is_recorded)
        TRY(take_message(context, message, false));
    unpack(TRANSFER_COPY, step->operands->array, overwritten_bytes(context, step->operands, call->bindings->data),
           message->parcel);
    call->failed_midway = context->status != WF_OK;
    return context->status;
}

static wf_status receive_adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    const struct message *message = (const struct message *)step;
    bool is_reached = range_meets(step->operands->slot->live, step->operands->write);
    if (label_of(message->parcel)->carries_gradient)
        TRY(post(message, &(struct label){.stamp = message->stamp}, is_reached ? call->bindings->gradient : NULL,
                 TAG_GRADIENT));
    return is_reached ? weft_cut_target(context, step, call) : WF_OK;
}

static const struct step_type receive_type = {
    .run = run_receive, .adjoint = receive_adjoint, .meet = meet_received, .destroy = drop_parcel, .only_moves = true};

// ---- Submitting

static wf_status submit(const struct step_type *type, struct errand errand, wf_array *array, int rank)
{
    TRY(array_status(array));
    wf_context *context = array->context;
    if (rank == MPI_PROC_NULL)
        return WF_OK;
    struct message *message = weft_step_create(context, type, errand.function, sizeof *message, 1);
    if (!message)
        return WF_ERROR_MEMORY;
    message->purpose = errand.purpose;
    message->rank = rank;
    message->parcel = NULL;
    if (type == &send_type)
        step_use(&message->step, 0, "sent", array)->read = array->range;
    else
        step_overwrite(&message->step, 0, "received", array);
    if (type == &receive_type && context_records(context))
        weft_tape_note_host_write(context->tape, (int64_t)array_bytes(array));
    return weft_step_submit(context, &message->step);
}

wf_status weft_mpi_send(struct errand errand, wf_array *array, int rank)
{
    return submit(&send_type, errand, array, rank);
}

wf_status weft_mpi_receive(struct errand errand, wf_array *array, int rank)
{
    return submit(&receive_type, errand, array, rank);
}

uint64_t weft_mpi_balance(const wf_tape *tape)
{
    uint64_t balance = 0;
    for (const struct step *step = tape->first_step; step; step = step->next) {
        if (step->type == &send_type)
            balance += ((const struct message *)step)->stamp;
        else if (step->type == &receive_type)
            balance -= ((const struct message *)step)->stamp;
    }
    return balance;
}

// ---- What is common to all ranks

static wf_status do_nothing(wf_context *context, struct step *step, struct step_call *call)
{
    (void)context, (void)step, (void)call;
    return WF_OK;
}

static const struct step_type common_type = {.run = do_nothing, .only_moves = true};

wf_status weft_mpi_note_common(const char *function, wf_array *array)
{
    wf_context *context = array->context;
    if (context->status != WF_OK || !context_records(context))
        return context->status;
    struct step *step = weft_step_create(context, &common_type, function, sizeof *step, 1);
    if (!step)
        return WF_ERROR_MEMORY;
    step_use(step, 0, "common", array);
    return weft_step_submit(context, step);
}

struct hunt {
    int64_t offset, size; // of the loss, and of an element
    int64_t before;       // the bytes of the elements that come before it
};

static bool passes_over(void *state, struct run run, struct run same)
{
    (void)same;
    struct hunt *hunt = state;
    for (int64_t k = 0; k < run.axis.extent; k++, hunt->before += hunt->size) {
        int64_t within = hunt->offset - run.offset - axis_offset(run.axis, k);
        if (within >= 0 && within < hunt->size) {
            hunt->before += within;
            return false;
        }
    }
    return true;
}

uint64_t weft_mpi_identify(const wf_tape *tape, const wf_array *loss)
{
    uint64_t later = 0;
    for (const struct step *step = tape->last_step; step; step = step->previous) {
        later += step->type == &common_type;
        for (int k = 0; k < step->operand_count; k++) {
            const wf_array *array = step->operands[k].array;
            bool is_common = step->type == &common_type;
            if (!arrays_meet(array, loss) || !(is_common || range_meets(step->operands[k].write, loss->range)))
                continue;
            struct hunt hunt = {loss->range.begin, (int64_t)array->layout.dtype->size, 0};
            if (!traverse_all(&array->layout, passes_over, &hunt))
                return is_common ? mixed(later, (uint64_t)hunt.before) | 1 : 0;
        }
    }
    return 0;
}
