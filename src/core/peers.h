// All that libweft knows of other processes. libweft_mpi provides it.
#ifndef WEFT_CORE_PEERS_H
#define WEFT_CORE_PEERS_H

#include <weft/weft.h>

struct peers {
    int rank;
    // The context has just failed.
    void (*alarm)(struct peers *self);
    // The context is about to go. This frees `self`.
    void (*leave)(struct peers *self);

    // All ranks call these two together. Each fails if any rank has.

    // Checks that they are about to differentiate the same run. `loss` is NULL for wf_vjp.
    wf_status (*begin_pass)(struct peers *self, const char *function, const wf_tape *tape, const wf_array *loss);
    // Whether a condition holds on any of them. It is false after a failure.
    bool (*on_any)(struct peers *self, bool condition);
};

#endif
