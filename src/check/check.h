// One check of a tape, as its parts share it.
#ifndef WEFT_CHECK_CHECK_H
#define WEFT_CHECK_CHECK_H

#include "check/pullback.h"
#include "check/reference.h"

// Scalars of a marked storage, and the gradient by them.
struct input {
    struct claim claim;
    struct check *check;
    struct probe probe;
    wf_array *array;
    wf_derivative derivative;
};

struct check {
    struct reference reference;
    struct pullback pullback;
    wf_gradcheck_options options;
    double largest; // of the finite entries of all gradients
    wf_gradcheck_report report;
    bool has_rule; // the launch at fault has a WF_ADJOINT

    // The report's comparison, if it is along a direction and so has no entry yet.
    struct input *worst;
    struct comparison worst_comparison;
    uint64_t worst_seed;

    // The direction that the Hessian multiplies, in each marked storage.
    struct probe *bends;
    int64_t bend_count;
};

// What a report holds if the check could not be made.
#define NO_REPORT ((wf_gradcheck_report){.verdict = WF_VERDICT_WRONG, .name = "", .error = NAN})

// It must be closed even if this fails. The tape and the output have been checked.
wf_status weft_check_open(struct check *check, struct pullback pullback, const wf_gradcheck_options *options);

// Finds the launch at fault if one is still to be found, and gives the verdict to the program.
wf_status weft_check_close(struct check *check, wf_gradcheck_report *report);

// Allocates the claim's lists. `array` may be NULL.
wf_status weft_input_open(struct check *check, struct input *input, const struct storage *storage,
                          const struct layout *layout, wf_array *array);

// Whether a comparison from the reference's last run is within a fraction of the tolerance.
bool weft_check_agrees(const struct check *check, struct comparison comparison, double fraction);

// These compare the input's gradient in one entry, or along a random direction, and report the worst so far.
void weft_check_entry(struct input *input, int64_t scalar);
void weft_check_direction(struct input *input);

// These two turn copies of the inputs, whose gradients are known, into claims about wf_jvp or wf_hvp.
void weft_claim_jvp(struct input *inputs, int64_t count);
wf_status weft_claim_hvp(struct check *check, struct input *inputs, int64_t count);

// Checks launches one at a time, and reports the first with the wanted verdict. Returns whether there is one.
bool weft_isolate_launches(struct check *check, bool only_hand_written, wf_verdict wanted);

// Puts the derivative by one scalar of a layout in the report.
void weft_report_entry(wf_gradcheck_report *report, const struct layout *layout, int64_t scalar,
                       struct comparison comparison);

#endif
