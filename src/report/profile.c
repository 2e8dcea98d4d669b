// Times a tape's steps, and notes the size of each adjoint.
#include "report/profile.h"

#include "core/clock.h"
#include "report/summary.h"

static double settled_time(wf_context *context)
{
    wf_sync(context);
    return seconds_now();
}

static void note_time(struct profile *profile, const struct step *step, bool is_adjoint)
{
    wf_context *context = profile->tape->context;
    double seconds = settled_time(context) - profile->began_at;
    int64_t position = weft_map_find(&profile->positions, (intptr_t)step);
    if (!position) {
        struct timing *added = weft_vector_extend(context, &profile->timings, sizeof *added);
        int64_t *entry = added ? weft_map_enter(context, &profile->positions, (intptr_t)step) : NULL;
        if (!entry)
            return;
        *added = (struct timing){0};
        *entry = position = (int64_t)(profile->timings.size / sizeof *added);
    }
    struct timing *timing = (struct timing *)profile->timings.bytes + position - 1;
    *(is_adjoint ? &timing->backward : &timing->forward) = seconds;
}

struct timing weft_timing_of(const struct profile *profile, const struct step *step)
{
    int64_t position = profile ? weft_map_find(&profile->positions, (intptr_t)step) : 0;
    return position ? ((const struct timing *)profile->timings.bytes)[position - 1] : (struct timing){0};
}

// Only what the step reaches is surveyed, so that a step on one row of a long history costs one row.
static void note_sizes(struct profile *profile, const struct step *step)
{
    wf_context *context = profile->tape->context;
    for (uint64_t rest = step->sources; rest; rest &= rest - 1) {
        const struct slot *slot = step->operands[lowest(rest)].slot;
        struct layout region = weft_step_region(step, lowest(rest), false);
        wf_adjoint_summary summary;
        weft_summarize(context, slot, &region, &summary);
        struct adjoint_size *size = weft_vector_extend(context, &profile->sizes, sizeof *size);
        if (size)
            *size = (struct adjoint_size){step, slot, summary.norm, summary.non_finite == 0};
    }
}

// A tape that was never differentiated is reported now, unless that would replace the report of a later one.
static void finish(struct profile *profile)
{
    wf_context *context = profile->tape->context;
    if (!profile->is_reported && profile->tape->serial >= context->reported_serial)
        weft_report_if_asked(profile->tape);
    weft_map_clear(context, &profile->positions);
    vector_clear(context, &profile->timings);
    vector_clear(context, &profile->sizes);
    weft_free(context, profile, sizeof *profile);
}

static void notice(struct observer *observer, enum event event, const struct step *step)
{
    struct profile *profile = (struct profile *)observer;
    switch (event) {
    case EVENT_BEFORE_RUN:
    case EVENT_BEFORE_ADJOINT:
        profile->is_reported = false;
        profile->began_at = settled_time(profile->tape->context);
        break;
    case EVENT_AFTER_RUN:
        note_time(profile, step, false);
        break;
    case EVENT_SEEDED:
        profile->sizes.size = 0;
        break;
    case EVENT_AFTER_ADJOINT:
        note_time(profile, step, true);
        note_sizes(profile, step);
        break;
    case EVENT_PASS_ENDED:
        weft_report_if_asked(profile->tape);
        break;
    case EVENT_DESTROYING:
        finish(profile);
        break;
    }
}

struct profile *weft_profile_of(const wf_tape *tape)
{
    struct observer *observer = tape->observers;
    while (observer && observer->notice != notice)
        observer = observer->next;
    return (struct profile *)observer;
}

void weft_report_if_asked(wf_tape *tape)
{
    wf_context *context = tape->context;
    struct profile *profile = weft_profile_of(tape);
    if (!context->report_path || !profile)
        return;
    profile->is_reported = true;
    context->reported_serial = tape->serial;
    weft_write_report("WEFT_REPORT", tape, context->report_path);
}

// It goes first among the observers, so that their work is not timed.
wf_status wf_tape_measure(wf_tape *tape)
{
    if (!tape)
        return WF_ERROR_ARGUMENT;
    if (tape->context->status != WF_OK || weft_profile_of(tape))
        return tape->context->status;
    struct profile *profile = weft_allocate(tape->context, sizeof *profile);
    if (!profile)
        return WF_ERROR_MEMORY;
    *profile = (struct profile){{notice, tape->observers}, .tape = tape};
    tape->observers = &profile->observer;
    return WF_OK;
}
