// wf_watch. Summaries are handed over when a pass has ended, since one that ends in NaN starts over.
#include "report/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct sighting {
    const struct step *step; // NULL for the seeds
    wf_adjoint_summary summary;
};

struct watch {
    struct observer observer;
    wf_tape *tape;
    wf_array *array;
    wf_watcher watcher;
    void *user;
    struct vector sightings;
    const struct slot *slot; // found when the pass begins, since a solve lends the storage to another tape
    bool is_followed;        // at this point of the tape, it was computed from a marked array
    char name[];
};

static void print_summary(const wf_adjoint_summary *summary, void *user)
{
    (void)user;
    if (summary->step)
        printf("adj %s before %s (launch %" PRId64 "):", summary->name, summary->step, summary->launch);
    else
        printf("adj %s at the end:", summary->name);
    printf(" norm %.6g, least %.6g, greatest %.6g, non-finite %" PRId64 "\n", summary->norm, summary->least,
           summary->greatest, summary->non_finite);
}

// Where the tape does not follow the array its adjoint is not computed, and zeros would mislead.
static void sight(struct watch *watch, const struct step *step)
{
    wf_context *context = watch->tape->context;
    if (!step)
        watch->slot = tape_find_slot(watch->tape, watch->array->storage);
    const struct slot *slot = watch->slot;
    uint64_t users = 0;
    for (int k = 0; step && k < step->operand_count; k++)
        users |= step->operands[k].slot == slot ? bit(k) : 0;
    if (!step)
        watch->is_followed = weft_tape_follows(watch->tape, watch->array);
    else if (users & (step->sources | step->targets))
        watch->is_followed = !(users & step->starts);
    if (!watch->is_followed || (step && !users && !step_is_programs(step)))
        return;
    struct sighting *sighting = weft_vector_extend(context, &watch->sightings, sizeof *sighting);
    if (!sighting)
        return;
    sighting->step = step;
    if (users || (char *)sighting == watch->sightings.bytes)
        weft_summarize(context, slot, &watch->array->layout, &sighting->summary);
    else
        sighting->summary = sighting[-1].summary;
}

static void hand_over(struct watch *watch)
{
    struct sighting *next = (struct sighting *)watch->sightings.bytes;
    const struct step *step = watch->tape->last_step;
    int64_t launch = watch->tape->stats.launches;
    if (watch->sightings.size == 0 && watch->watcher == print_summary)
        printf("adj %s is not computed, since no gradient passes through it: give it to wf_require_grad\n",
               watch->name);
    for (size_t left = watch->sightings.size / sizeof *next; left > 0; left--, next++) {
        for (; next->step && step != next->step; step = step->previous)
            launch -= step->is_launch;
        next->summary.name = watch->name;
        next->summary.step = next->step ? next->step->name : NULL;
        next->summary.launch = launch;
        watch->watcher(&next->summary, watch->user);
    }
}

static void notice(struct observer *observer, enum event event, const struct step *step)
{
    struct watch *watch = (struct watch *)observer;
    wf_context *context = watch->tape->context;
    if (event == EVENT_PASS_ENDED)
        hand_over(watch);
    if (event == EVENT_SEEDED || event == EVENT_PASS_ENDED || event == EVENT_DESTROYING)
        vector_clear(context, &watch->sightings);
    if (event == EVENT_SEEDED || event == EVENT_AFTER_ADJOINT)
        sight(watch, step);
    if (event == EVENT_DESTROYING) {
        array_unreference(watch->array);
        weft_free(context, watch, sizeof *watch + strlen(watch->name) + 1);
    }
}

wf_status wf_watch(wf_tape *tape, wf_array *array, const char *name, wf_watcher watcher, void *user)
{
    if (!tape)
        return array ? weft_fail(array->context, WF_ERROR_ARGUMENT, "wf_watch: the tape is NULL") : WF_ERROR_ARGUMENT;
    wf_context *context = tape->context;
    TRY(context->status);
    TRY(weft_check_real("wf_watch", "the array", tape, array));
    if (!name)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_watch: the name is NULL");
    size_t size = strlen(name) + 1;
    struct watch *watch = weft_allocate(context, sizeof *watch + size);
    if (!watch)
        return WF_ERROR_MEMORY;
    *watch = (struct watch){{notice, NULL}, tape, array, watcher ? watcher : print_summary, .user = user};
    memcpy(watch->name, name, size);
    array->references++;
    struct observer **last = &tape->observers;
    while (*last)
        last = &(*last)->next;
    *last = &watch->observer;
    return WF_OK;
}
