// Running the workers' tasks on OpenMP's threads.
//
// A team waits at every barrier for its slowest thread. If another program has that thread's core, the wait is a whole
// time slice, which is hundreds of small launches. So after a stall the calling thread works alone for a while.
#include "cpu/cpu.h"

#include <omp.h>

// In seconds: about a time slice.
#define STALL 1e-3

// A spell alone lasts up to this many times the stall that began it.
#define MOST_PATIENCE 32

struct tasks {
    int workers, phases;
    void (*task)(void *state, int worker, int phase);
    void *state;
    int done; // counting through the workers of each phase in turn
};

// Returns the seconds that the tasks took, added up over the threads.
static double run_together(const struct tasks *tasks, int threads)
{
    double busy = 0;
    int first_phase = tasks->done / tasks->workers;
    // The team is always the same size, since OpenMP ends and starts threads when it changes.
#pragma omp parallel num_threads(threads) reduction(+ : busy)
    for (int phase = first_phase; phase < tasks->phases; phase++) {
        if (phase > first_phase) {
#pragma omp barrier
        }
        double start = omp_get_wtime();
        for (int worker = omp_get_thread_num(); worker < tasks->workers; worker += omp_get_num_threads())
            if (phase * tasks->workers + worker >= tasks->done)
                tasks->task(tasks->state, worker, phase);
        busy += omp_get_wtime() - start;
    }
    return busy;
}

// It leaves the rest to the team once they prove long enough to be worth a stall.
static void run_alone(struct tasks *tasks, double start)
{
    for (; tasks->done < tasks->workers * tasks->phases && omp_get_wtime() < start + 4 * STALL; tasks->done++)
        tasks->task(tasks->state, tasks->done % tasks->workers, tasks->done / tasks->workers);
}

void weft_cpu_parallel(const wf_context *context, int workers, int phases,
                       void (*task)(void *state, int worker, int phase), void *state)
{
    if (workers == 1) {
        for (int phase = 0; phase < phases; phase++)
            task(state, 0, phase);
        return;
    }
    struct cpu *cpu = context->device_state;
    struct tasks tasks = {workers, phases, task, state, 0};
    double start = omp_get_wtime();
    if (start < cpu->alone_until) {
        run_alone(&tasks, start);
        if (tasks.done == workers * phases)
            return;
        start = omp_get_wtime();
    }
    double busy = run_together(&tasks, context->threads), end = omp_get_wtime(), lost = end - start - busy;
    if (lost < STALL)
        return;
    bool is_again = start < cpu->alone_until + lost;
    cpu->patience = is_again ? (int)smaller(2 * (int64_t)cpu->patience, MOST_PATIENCE) : 1;
    cpu->alone_until = end + cpu->patience * lost;
}
