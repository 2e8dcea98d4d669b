// The size of an array's adjoint at one moment of a backward pass.
#ifndef WEFT_REPORT_SUMMARY_H
#define WEFT_REPORT_SUMMARY_H

#include "tape/tape.h"

// Sets the norm, the extremes and the non-finite count, over a region of the slot's gradient. The slot may be NULL.
void weft_summarize(wf_context *context, const struct slot *slot, const struct layout *region,
                    wf_adjoint_summary *summary);

#endif
