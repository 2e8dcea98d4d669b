// Proofs that threads keep apart.
#include "launch/reach.h"

// The grid axes whose coordinate can be told from the index, as digits can from a number: each step must exceed the
// span of all smaller steps and the index's own slack.
static unsigned determined_axes(const int64_t *step, int64_t slack, const struct box *threads, int grid_rank)
{
    unsigned determined = 0;
    for (int g = 0; g < grid_rank; g++) {
        if (step[g] == 0 || threads->axes[g].end == 1)
            continue;
        int64_t span = slack;
        for (int other = 0; other < grid_rank; other++)
            if (other != g && magnitude(step[other]) <= magnitude(step[g]))
                span += magnitude(step[other]) * (threads->axes[other].end - 1);
        if (magnitude(step[g]) <= span)
            return 0;
        determined |= 1u << g;
    }
    return determined;
}

static bool reads_apart(const wf_reach *reach, int rank, const struct box *threads, int grid_rank)
{
    for (int a = 0; a < rank; a++)
        if (!range_meets(index_span(&reach->read[a], threads, grid_rank, WF_ANY_INDEX),
                         index_span(&reach->write[a], threads, grid_rank, WF_ANY_INDEX)))
            return true;
    return false;
}

enum ownership weft_ownership(const wf_array_parameter *parameter, const wf_reach *reach, const struct box *threads,
                              int grid_rank)
{
    bool reads = parameter->traits & WF_ARRAY_READS;
    unsigned varying = 0, used = 0, by_writes = 0, by_both = 0;
    for (int g = 0; g < grid_rank; g++)
        varying |= (unsigned)(threads->axes[g].end > 1) << g;
    for (int a = 0; a < parameter->rank; a++) {
        const wf_index_range *write = &reach->write[a], *read = reads ? &reach->read[a] : write;
        bool is_parallel = true;
        for (int g = 0; g < grid_rank; g++) {
            used |= (unsigned)(write->step[g] != 0 || write->low != write->high) << g;
            is_parallel &= read->step[g] == write->step[g];
        }
        unsigned determined = determined_axes(write->step, write->high - write->low, threads, grid_rank);
        by_writes |= determined;
        if (is_parallel && (read->low < write->low || read->high > write->high))
            determined = determined_axes(write->step, larger(read->high, write->high) - smaller(read->low, write->low),
                                         threads, grid_rank);
        by_both |= is_parallel ? determined : 0;
    }
    if (by_both == varying)
        return OWNERSHIP_EXCLUSIVE;
    if (by_writes == varying && reads_apart(reach, parameter->rank, threads, grid_rank))
        return OWNERSHIP_WRITES;
    return (parameter->traits & WF_ARRAY_ALWAYS_WRITES) && (varying & ~used) ? OWNERSHIP_SHARED : OWNERSHIP_UNKNOWN;
}

int64_t weft_safe_distance(const wf_index_range *indices, int rank, const int64_t *grid, int grid_axis)
{
    int64_t distance = INT64_MAX;
    for (int a = 0; a < rank; a++) {
        const wf_index_range *index = &indices[a];
        if (index->step[grid_axis] == 0)
            continue;
        int64_t slack = index->high - index->low;
        for (int g = 0; g < WF_MAX_RANK; g++)
            slack += g == grid_axis ? 0 : magnitude(index->step[g]) * (grid[g] - 1);
        distance = smaller(distance, slack / magnitude(index->step[grid_axis]) + 1);
    }
    return distance;
}
