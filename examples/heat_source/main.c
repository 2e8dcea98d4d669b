// Adds gradients to the solver in rod.c without changing it, and finds the heating that gives a measured temperature.
// No kernel is compiled: the solver is a hand-written step, and the rest is array arithmetic.
#include "rod.h"

#include <math.h>
#include <stdio.h>
#include <weft/weft.h>

#define TIME_STEPS 20
#define RATE 0.5

static bool diffuse(const wf_call *call)
{
    rod_diffuse(call->arrays[0].data, RATE);
    return true;
}

// The solve is linear and symmetric, so its adjoint is the same solve, and needs no old temperatures.
static bool diffuse_adjoint(const wf_call *call)
{
    rod_diffuse(call->arrays[0].gradient, RATE);
    return true;
}

static const wf_step_array temperatures = {"temperature", WF_F64, WF_UPDATES, .is_unread_by_adjoint = true};
static const wf_step diffusion = {"diffusion", 1, &temperatures, .forward = diffuse, .adjoint = diffuse_adjoint};

static wf_tape *record(wf_context *context, wf_array *temperature, wf_array *heating, wf_array *loss)
{
    double measured[CELLS];
    for (int i = 0; i < CELLS; i++)
        measured[i] = exp(-pow((i - 20) / 7.0, 2)) + 0.5 * exp(-pow((i - 44) / 7.0, 2));
    wf_tape *tape = wf_tape_begin(context, NULL);
    wf_zero(temperature);
    for (int t = 0; t < TIME_STEPS; t++) {
        wf_axpy(temperature, 1.0 / TIME_STEPS, heating);
        wf_run_step(context, &diffusion, WF_SHAPE(1), &temperature, NULL);
    }
    wf_array *miss = wf_from_host(context, WF_F64, WF_SHAPE(CELLS), measured);
    wf_axpy(miss, -1, temperature);
    wf_inner(loss, miss, miss, WF_ALL_AXES);
    wf_tape_end(tape);
    return tape;
}

int main(void)
{
    struct rod rod = {0};
    double gradient[CELLS], first = 0, last = 0;
    wf_context *context = wf_context_create(NULL);
    wf_array *temperature = wf_wrap(context, WF_F64, WF_SHAPE(CELLS), rod.temperature, NULL);
    wf_array *heating =
        wf_wrap(context, WF_F64, WF_SHAPE(CELLS), rod.heating, &(wf_wrap_options){.gradient = gradient});
    wf_array *loss = wf_zeros(context, WF_F64, WF_SHAPE(1));
    wf_tape *tape = record(context, temperature, heating, loss);
    wf_read(loss, &first, sizeof first);

    for (int round = 0; round < 200 && wf_backward(tape, loss) == WF_OK; round++) {
        for (int i = 0; i < CELLS; i++)
            rod.heating[i] -= 0.8 * gradient[i];
        wf_replay(tape);
    }
    wf_read(loss, &last, sizeof last);
    printf("The squared error fell from %g to %g, with this heating:\n", first, last);
    wf_status status = wf_print_array(heating);
    wf_context_destroy(context);
    return status != WF_OK || !(last < 1e-4 * first);
}
