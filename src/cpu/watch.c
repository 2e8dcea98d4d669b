// Watching each access of a launch: to find races that no proof rules out, and to save the few elements that it writes.
#include "core/map.h"
#include "cpu/cpu.h"

#include <string.h>

// What is known of an element: the first thread to touch it, above these bits.
enum { TOUCHED = 1, WRITTEN = 2, SHARED = 4, THREAD_SHIFT = 3 };

// Up to this, a table of all elements is no larger than a map of those touched, give or take, and much faster.
#define DENSE_ELEMENTS_FOR_A_THREAD 16

struct watch {
    wf_context *context;
    const struct launch_call *call;
    struct map elements[WF_MAX_ARRAYS]; // for an array of which the launch touches little
    int64_t *tables[WF_MAX_ARRAYS];     // for the others, a state for every element
};

static bool check_touch(struct watch *watch, const wf_site *site, int array, int64_t thread, int64_t element,
                        bool writes)
{
    int64_t *state = watch->tables[array] ? &watch->tables[array][element]
                                          : weft_map_enter(watch->context, &watch->elements[array], element);
    if (!state)
        return false;
    if (!*state)
        *state = thread << THREAD_SHIFT | TOUCHED;
    int64_t first = *state >> THREAD_SHIFT;
    *state |= (writes ? WRITTEN : 0) | (first != thread ? SHARED : 0);
    if (!(*state & WRITTEN) || !(*state & SHARED))
        return true;
    weft_launch_race(watch->context, watch->call->launch,
                     &(struct race){site, array, watch->call->arguments[array].extent, element, thread, first, writes});
    return false;
}

static bool touch(wf_work *work, const wf_site *site, int array, int64_t thread, int64_t element, bool writes)
{
    struct watch *watch = ((struct worker *)work)->watch;
    const struct launch_call *call = watch->call;
    if ((call->checked & bit(array)) && !check_touch(watch, site, array, thread, element, writes))
        return false;
    return !writes || !(call->journaled & bit(array)) ||
           weft_launch_save(watch->context, call->launch, array, element) == WF_OK;
}

static size_t table_size(const struct launch *launch, int array)
{
    return (size_t)launch->step.operands[array].array->count * sizeof(int64_t);
}

static bool make_tables(struct watch *watch)
{
    const struct launch *launch = watch->call->launch;
    for (uint64_t rest = watch->call->checked; rest; rest &= rest - 1) {
        int k = lowest(rest);
        if (launch->step.operands[k].array->count / DENSE_ELEMENTS_FOR_A_THREAD > launch->threads)
            continue;
        watch->tables[k] = weft_allocate(watch->context, table_size(launch, k));
        if (!watch->tables[k])
            return false;
        memset(watch->tables[k], 0, table_size(launch, k));
    }
    return true;
}

bool weft_cpu_run_watched(wf_context *context, const struct launch_call *call, struct worker *worker, wf_entry entry)
{
    struct watch watch = {.context = context, .call = call};
    worker->watch = &watch;
    worker->work.touch = touch;
    worker->work.watched = call->checked | call->journaled;
    bool has_finished = make_tables(&watch) && entry(&worker->work);
    worker->work.watched = 0;
    worker->watch = NULL;
    for (uint64_t rest = call->checked; rest; rest &= rest - 1) {
        weft_map_clear(context, &watch.elements[lowest(rest)]);
        weft_free(context, watch.tables[lowest(rest)], table_size(call->launch, lowest(rest)));
    }
    return has_finished;
}
