// WF_CHECK_FINITE, step by step.
//
// Going forwards, a step fails as soon as it writes a NaN, or makes an infinity of finite numbers. Going backwards, a
// later zero may still cancel either. So only a pass that ends badly is searched: it runs again, and each gradient
// keeps a note of where its NaN or infinity came from.
#include "inspect/finite.h"
#include "tape/tape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct surveyor {
    struct survey found;
    const char *elements, *before;
    int64_t count, size;
};

static double real_at(wf_scalar scalar, const char *bytes)
{
    return scalar == WF_SCALAR_F32   ? *(const float *)bytes
           : scalar == WF_SCALAR_F64 ? *(const double *)bytes
                                     : (double)*(const _Float16 *)bytes;
}

static void survey_leaf(void *state, struct leaf leaf)
{
    struct surveyor *self = state;
    struct survey *found = &self->found;
    int64_t bytes = (int64_t)wf_scalar_size(leaf.scalar);
    for (int64_t element = 0; scalar_is_real(leaf.scalar) && element < self->count; element++) {
        for (int64_t k = 0, at = element * self->size + (int64_t)leaf.offset; k < leaf.count; k++, at += bytes) {
            double value = real_at(leaf.scalar, self->elements + at);
            if (isfinite(value) || (self->before && value == real_at(leaf.scalar, self->before + at)))
                continue;
            bool is_alike = !isnan(value) == !isnan(found->value);
            if (!found->count++ || (is_alike ? element < found->element : isnan(value))) {
                found->element = element;
                found->value = value;
            }
        }
    }
}

struct survey weft_survey(wf_dtype dtype, const char *elements, const char *before, int64_t count)
{
    struct surveyor self = {.elements = elements, .before = before, .count = count, .size = (int64_t)dtype->size};
    weft_each_leaf(dtype, 0, survey_leaf, &self);
    return self.found;
}

static struct survey survey_region(wf_context *context, const struct buffer *buffer, struct layout region)
{
    struct survey found = {0};
    int64_t count = weft_layout_count(&region);
    if (!buffer || buffer->is_blank || count == 0 || !weft_dtype_is_real(region.dtype))
        return found;
    struct layout packed = weft_packed_layout(region.dtype, weft_layout_shape(&region));
    size_t bytes = (size_t)count * region.dtype->size;
    char *elements = weft_allocate(context, bytes);
    if (elements)
        context->device->transfer(context, TRANSFER_COPY, (struct place){elements, &packed},
                                  (struct place){buffer->bytes, &region});
    if (elements && context->status == WF_OK)
        found = weft_survey(region.dtype, elements, NULL, count);
    weft_free(context, elements, bytes);
    return found;
}

static struct tuple_text element_text(const struct operand *operand, int64_t element)
{
    return weft_point_text(operand->array->shape.rank, operand->array->shape.extent, element);
}

// `tape` has the step, or is recording it, or is NULL.
static wf_status report(wf_context *context, const wf_tape *tape, const struct finding *finding)
{
    int64_t before = tape ? 0 : context->inspection.launches;
    for (const struct step *step = tape ? tape->first_step : NULL; step && step != finding->step; step = step->next)
        before += step->is_launch;
    return weft_fail(context, WF_ERROR_KERNEL, "%s%s launch %" PRId64 "%s", finding->text,
                     finding->step->is_launch ? ""
                     : before                 ? ", after"
                                              : ", before",
                     before + (finding->step->is_launch || !before), tape ? " of the tape" : "");
}

// ---- Forwards

// Runs a step that is no launch, of which only the inputs and the results can be seen.
static wf_status run_surveyed(wf_context *context, struct step *step, struct step_call *call, struct finding *finding)
{
    char given[256] = "";
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        if (range_is_empty(operand->read))
            continue;
        struct survey found = survey_region(context, call->bindings[k].source, operand->array->layout);
        if (found.count && (!*given || isnan(found.value)))
            snprintf(given, sizeof given, "%s in element %s of '%s'", weft_real_text(found.value, WF_SCALAR_F64).text,
                     element_text(operand, found.element).text, operand->name);
    }
    TRY(context->status);
    TRY(step->type->run(context, step, call));
    for (int k = 0; k < step->operand_count && !finding->step; k++) {
        const struct operand *operand = &step->operands[k];
        if (range_is_empty(operand->write))
            continue;
        struct survey found = survey_region(context, call->bindings[k].data, operand->array->layout);
        if (!found.count || (*given && !isnan(found.value)))
            continue;
        finding->step = step;
        snprintf(finding->text, sizeof finding->text, "%s: element %s of '%s' becomes %s, from %s", step->name,
                 element_text(operand, found.element).text, operand->name,
                 weft_real_text(found.value, WF_SCALAR_F64).text, *given ? given : "finite numbers");
    }
    call->failed_midway = context->status != WF_OK;
    return context->status;
}

wf_status weft_run_finite(wf_context *context, struct step *step, struct step_call *call)
{
    struct inspection *inspection = &context->inspection;
    if (inspection->is_silent || inspection->search || step->type->only_moves)
        return step->type->run(context, step, call);
    struct search search = {.wanted = UINT64_MAX};
    inspection->search = &search;
    wf_status status =
        step->is_launch ? step->type->run(context, step, call) : run_surveyed(context, step, call, &search.finding);
    inspection->search = NULL;
    if (status == WF_OK && search.finding.step) {
        call->failed_midway = true;
        status = report(context, call->is_recorded ? context->tape : NULL, &search.finding);
    }
    inspection->launches += step->is_launch;
    return status;
}

// ---- Backwards

static struct survey survey_gradient(wf_context *context, const struct step *step, const struct step_call *call, int k)
{
    return survey_region(context, call->bindings[k].gradient, weft_step_region(step, k, false));
}

// Keeps the search's finding, or else makes one of what a survey shows. Returns its number, or 0.
static int64_t keep_finding(wf_context *context, const struct step *step, int k, struct survey found)
{
    struct search *search = context->inspection.search;
    struct finding *kept = weft_vector_extend(context, &search->findings, sizeof *kept);
    if (!kept)
        return 0;
    *kept = search->finding;
    if (!kept->step)
        snprintf(kept->text, sizeof kept->text, "%s: the adjoint makes %s of the gradient of element %s of '%s'%s",
                 step->name, weft_real_text(found.value, WF_SCALAR_F64).text,
                 element_text(&step->operands[k], found.element).text, step->operands[k].name,
                 step->is_launch ? ", in" : "");
    kept->step = step;
    return (int64_t)(search->findings.size / sizeof *kept);
}

wf_status weft_search_adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    struct search *search = context->inspection.search;
    uint64_t unexplained = call->gradients;
    int64_t origin = 0;
    for (uint64_t rest = call->gradients; rest; rest &= rest - 1) {
        int k = lowest(rest);
        int64_t known = weft_map_find(&search->origins, (intptr_t)step->operands[k].slot);
        if (!known || !survey_gradient(context, step, call, k).count)
            continue;
        unexplained &= ~bit(k);
        if ((step->targets & bit(k)) && (!origin || known < origin))
            origin = known;
    }
    search->wanted = origin ? 0 : unexplained;
    search->finding.step = NULL;
    wf_status status = step->type->adjoint(context, step, call);
    search->wanted = 0;
    TRY(status);
    for (; unexplained; unexplained &= unexplained - 1) {
        int k = lowest(unexplained);
        struct survey found = survey_gradient(context, step, call, k);
        if (!found.count)
            continue;
        origin = origin ? origin : keep_finding(context, step, k, found);
        int64_t *known = origin ? weft_map_enter(context, &search->origins, (intptr_t)step->operands[k].slot) : NULL;
        if (known)
            *known = origin;
    }
    return context->status;
}

// The first slot, from this one on, with a result that is not finite.
static const struct slot *find_bad_result(wf_context *context, const struct slot *slot)
{
    while (slot && !(slot->is_marked && slot->storage->gradient &&
                     survey_region(context, slot->gradient, slot->storage->root).count))
        slot = slot->next;
    return slot;
}

void weft_check_gradients_finite(const char *function, wf_tape *tape, void (*repeat)(void *pass), void *pass)
{
    wf_context *context = tape->context;
    if (!on_any_rank(tape, find_bad_result(context, tape->slots) != NULL))
        return;
    struct search search = {0};
    struct inspection outer = context->inspection;
    context->inspection.search = &search;
    context->inspection.is_silent = true;
    repeat(pass);
    context->inspection = outer;
    const struct slot *bad = context->status == WF_OK ? find_bad_result(context, tape->slots) : NULL;
    int64_t first = 0;
    for (const struct slot *slot = bad; slot; slot = find_bad_result(context, slot->next)) {
        int64_t origin = weft_map_find(&search.origins, (intptr_t)slot);
        first = origin && (!first || origin < first) ? origin : first;
    }
    const struct finding *findings = (const struct finding *)search.findings.bytes;
    if (findings && first)
        report(context, tape, &findings[first - 1]);
    else if (bad)
        weft_report(context, WF_ERROR_KERNEL, "%s: the weights of a seed are not finite", function);
    weft_map_clear(context, &search.origins);
    vector_clear(context, &search.findings);
}
