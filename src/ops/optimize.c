// Adam and gradient descent, as one hand-written step. It takes a struct of mixed scalars a member at a time.
#include "core/descent.h"
#include "ops/operation.h"

#include <inttypes.h>
#include <weft/optimize.h>

// Threads are worth starting for about this many scalars.
#define DESCENT_GRAIN ((int64_t)16 << 10)

struct request {
    wf_context *context;
    struct descent_rule rule;
    wf_dtype dtype;
    int moment_count;
    int64_t scalars; // floating-point ones, in the whole array
};

struct walk {
    const wf_call *call;
    int64_t done; // the moments of earlier members come first
};

#define DESCEND_ON_HOST(type)                                                                 \
    for (int64_t element = 0, position = 0; element < job->count; element++) {                \
        __typeof__(type) *values = (type *)(job->values + element * job->stride);             \
        const __typeof__(type) *gradients = (type *)(job->gradients + element * job->stride); \
        for (int64_t k = 0; k < job->width; k++)                                              \
            values[k] = (type)descended(job, position++, values[k], gradients[k]);            \
    }

static void descend_on_host(const struct descent *job)
{
    if (job->scalar == WF_SCALAR_F16)
        DESCEND_ON_HOST(_Float16)
    else if (job->scalar == WF_SCALAR_F32)
        DESCEND_ON_HOST(float)
    else
        DESCEND_ON_HOST(double)
}

static void descend_leaf(void *state, struct leaf leaf)
{
    struct walk *walk = state;
    const wf_call *call = walk->call;
    const struct request *request = call->values;
    if (!scalar_is_real(leaf.scalar))
        return;
    int64_t stride = (int64_t)request->dtype->size, offset = call->begin * stride + (int64_t)leaf.offset;
    double *means =
        request->moment_count ? (double *)call->arrays[2].data + walk->done + call->begin * leaf.count : NULL;
    struct descent job = {request->rule,
                          (char *)call->arrays[0].data + offset,
                          (const char *)call->arrays[1].data + offset,
                          means,
                          request->moment_count > 1 ? means + request->scalars : NULL,
                          call->end - call->begin,
                          stride,
                          leaf.count,
                          leaf.scalar};
    if (request->context->remote)
        request->context->remote->descend(request->context, &job);
    else
        descend_on_host(&job);
    walk->done += call->grid[0] * leaf.count;
}

static bool descend(const wf_call *call)
{
    const struct request *request = call->values;
    struct walk walk = {call, 0};
    int width = uniform_width(request->dtype);
    if (width > 0)
        descend_leaf(&walk, (struct leaf){weft_dtype_scalar(request->dtype), 0, width});
    else
        weft_each_leaf(request->dtype, 0, descend_leaf, &walk);
    return request->context->status == WF_OK;
}

static void count_reals(void *state, struct leaf leaf)
{
    *(int64_t *)state += scalar_is_real(leaf.scalar) ? leaf.count : 0;
}

static wf_status provide_moments(const char *function, const struct request *request, wf_array **moments)
{
    if (!*moments)
        *moments = wf_zeros(request->context, WF_F64, WF_SHAPE(request->moment_count, request->scalars));
    TRY(weft_check_argument(request->context, function, "the optimiser's state", WF_F64, *moments));
    wf_shape shape = (*moments)->shape;
    if (shape.rank == 2 && shape.extent[0] == request->moment_count && shape.extent[1] == request->scalars)
        return WF_OK;
    return weft_fail(request->context, WF_ERROR_ARGUMENT,
                     "%s: the optimiser's state has shape %s, but these parameters need (%d, %" PRId64
                     "): give each array a struct of its own",
                     function, weft_tuple_text(shape.rank, shape.extent).text, request->moment_count, request->scalars);
}

static wf_status take_step(const char *function, wf_array *parameters, struct descent_rule rule, int moment_count,
                           wf_array **moments)
{
    wf_context *context = parameters->context;
    if (context->tape)
        return weft_fail(context, WF_ERROR_TAPE, "%s: a tape is recording: call wf_tape_end first", function);
    if (!parameters->storage->gradient)
        return weft_fail(context, WF_ERROR_TAPE, "%s: the parameters were not given to wf_require_grad", function);
    struct request request = {context, rule, parameters->layout.dtype, moment_count, 0};
    weft_each_leaf(request.dtype, 0, count_reals, &request.scalars);
    request.scalars *= parameters->count;
    if (moment_count > 0)
        TRY(provide_moments(function, &request, moments));
    const wf_step_array arrays[] = {{"parameters", request.dtype, WF_UPDATES, true},
                                    {"gradient", request.dtype, WF_READS, true},
                                    {"state", WF_F64, WF_UPDATES, true}};
    wf_step step = {.name = function,
                    .array_count = moment_count ? 3 : 2,
                    .arrays = arrays,
                    .values_size = sizeof request,
                    .is_parallel = request.scalars >= 2 * DESCENT_GRAIN,
                    .forward = descend,
                    .cuda_forward = descend};
    return wf_run_step(context, &step, WF_SHAPE(parameters->count),
                       (wf_array *[]){parameters, wf_grad(parameters), *moments}, &request);
}

static bool is_below(double setting, double limit)
{
    return setting >= 0 && setting < limit;
}

static double or_default(double setting, double fallback)
{
    return setting != 0 ? setting : fallback;
}

wf_status wf_adam_step(wf_adam *adam, wf_array *parameters)
{
    TRY(array_status(parameters));
    if (!adam || !is_below(adam->rate, INFINITY) || !is_below(adam->beta1, 1) || !is_below(adam->beta2, 1) ||
        !is_below(adam->epsilon, INFINITY) || !is_below(adam->weight_decay, INFINITY) || adam->steps < 0)
        return weft_fail(parameters->context, WF_ERROR_ARGUMENT,
                         "wf_adam_step: it needs settings that are finite and not negative, with betas below 1");
    double beta1 = or_default(adam->beta1, 0.9), beta2 = or_default(adam->beta2, 0.999);
    double age = adam->moments ? (double)adam->steps + 1 : 1;
    struct descent_rule rule = {.rate = adam->rate / (1 - pow(beta1, age)),
                                .keeps_value = 1 - adam->rate * adam->weight_decay,
                                .keeps_mean = beta1,
                                .takes_gradient = 1 - beta1,
                                .keeps_square = beta2,
                                .root_factor = 1 / sqrt(1 - pow(beta2, age)),
                                .epsilon = or_default(adam->epsilon, 1e-8)};
    TRY(take_step("wf_adam_step", parameters, rule, 2, &adam->moments));
    adam->steps = (int64_t)age;
    return WF_OK;
}

wf_status wf_sgd_step(wf_sgd *sgd, wf_array *parameters)
{
    TRY(array_status(parameters));
    if (!sgd || !is_below(sgd->rate, INFINITY) || !is_below(sgd->momentum, 1) || !is_below(sgd->weight_decay, INFINITY))
        return weft_fail(parameters->context, WF_ERROR_ARGUMENT,
                         "wf_sgd_step: it needs settings that are finite and not negative, with a momentum below 1");
    struct descent_rule rule = {.rate = sgd->rate,
                                .keeps_value = 1 - sgd->rate * sgd->weight_decay,
                                .keeps_mean = sgd->momentum,
                                .takes_gradient = 1};
    return take_step("wf_sgd_step", parameters, rule, sgd->momentum > 0 || sgd->velocity, &sgd->velocity);
}
