// Binomial checkpointing, for lengths and counts that need not be whole. With c checkpoints and no step run more than
// r times, the greatest length that can be reversed is the binomial coefficient (c + r choose r).
#include "tape/budget.h"

#include <math.h>

struct level {
    double runs;         // the least r that reaches the length
    double reach, below; // with r runs, and with one fewer
};

static struct level level_for(double length, double checkpoints)
{
    if (checkpoints < 2) {
        double runs = fmax(ceil(length) - 1, 1);
        return (struct level){runs, runs + 1, runs};
    }
    struct level level = {1, checkpoints + 1, 1};
    while (level.reach < length) {
        double runs = level.runs + 1;
        level = (struct level){runs, level.reach * (checkpoints + runs) / runs, level.reach};
    }
    return level;
}

double weft_binomial_cost(double length, double checkpoints)
{
    checkpoints = checkpoints < 2 ? 1 : checkpoints;
    struct level level = level_for(length, checkpoints);
    return fmax(level.runs * length - level.below * (checkpoints + level.runs) / (checkpoints + 1), 0);
}

// The latest of the places that are best. What lies before it has one run fewer left, and what lies after it one
// checkpoint fewer, with which it should still need all the runs.
double weft_binomial_cut(double length, double checkpoints)
{
    struct level level = level_for(length, checkpoints);
    return fmin(level.below, length - level.below * checkpoints / (checkpoints + level.runs - 1));
}
