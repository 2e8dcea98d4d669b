// Adam and stochastic gradient descent, as kernels: the parameters and their gradients stay on their device.
//
// A struct serves one array. Zeroed members mean the defaults, and the settings may change between steps. The arrays in
// it belong to the parameters' context, and may be saved, loaded and released like any other.
#ifndef WEFT_OPTIMIZE_H
#define WEFT_OPTIMIZE_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_adam {
    double rate;         // it has no default: at zero the parameters stay
    double beta1, beta2; // how much of the mean gradient and of its mean square is kept: 0.9 and 0.999
    double epsilon;      // 1e-8
    double weight_decay; // each step first multiplies the parameters by 1 - rate * weight_decay, as AdamW does

    int64_t steps;     // taken so far
    wf_array *moments; // made by the first step
} wf_adam;

typedef struct wf_sgd {
    double rate, momentum, weight_decay; // as in wf_adam. The velocity is momentum * velocity + gradient.
    wf_array *velocity;                  // made by the first step that has a momentum
} wf_sgd;

// These two move every floating-point scalar of `parameters`, a view of a marked array, against its wf_grad. No tape
// may be recording.

wf_status wf_adam_step(wf_adam *adam, wf_array *parameters);
wf_status wf_sgd_step(wf_sgd *sgd, wf_array *parameters);

#ifdef __cplusplus
}
#endif

#endif
