// Runs a tape again with tangents, on arrays of its own that start from the tape's first contents.
#ifndef WEFT_TANGENT_RUN_H
#define WEFT_TANGENT_RUN_H

#include "tape/tape.h"

// Checks that the tape still has all that it started from.
wf_status weft_check_rerun(const char *function, const wf_tape *tape);

// These two give the slot's twin, and make it if there is none. NULL leaves an error on the context.
wf_array *weft_twin_values(wf_context *context, struct slot *slot);
wf_array *weft_twin_tangents(wf_context *context, struct slot *slot);

// Adds to the tangent with which a marked array of the slot starts. With `may_share` it may take the direction's own
// memory for that.
wf_status weft_add_direction(struct slot *slot, const wf_tangent *direction, bool may_share);

// Submits the dual of each step. It lets each twin go after its last use, unless that is kept.
wf_status weft_run_duals(const char *function, wf_tape *tape);

void weft_release_twins(wf_tape *tape);

// wf_hvp, under another name in messages.
wf_status weft_hvp(const char *function, wf_tape *tape, wf_array *loss, const wf_tangent *directions,
                   int direction_count, const wf_tangent *results, int result_count);

#endif
