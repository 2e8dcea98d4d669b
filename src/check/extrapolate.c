// Differences are taken on a ladder of steps, each half of the one before, and each result picks its own rung.
//
// Three neighbouring rungs give an estimate of order six. The gap to the next estimate, times the step, is how far the
// function strays from a polynomial there. A rung's error counts the most that it strays on any lower rung too, so
// neither noise nor a feature that long steps jump over can pass for convergence.
#include "check/extrapolate.h"

#include "check/claim.h"

#include <stdlib.h>

#define MOST_RUNGS 18
#define SPAN 4    // the rungs in an estimate and the next
#define SUPPORT 3 // the fewest gaps that an error rests on

// The steps are tried in proportion to each of these in turn.
enum scale { SCALE_OWN, SCALE_TYPICAL, SCALE_UNIT, SCALE_COUNT };

struct ladder {
    int rungs;
    double top, epsilon;
};

// Of one result.
struct samples {
    double ahead[MOST_RUNGS], behind[MOST_RUNGS];
};

static struct ladder ladder_for(wf_scalar scalar)
{
    if (scalar == WF_SCALAR_F16)
        return (struct ladder){SPAN + SUPPORT, 0x1p-2, 0x1p-11};
    return scalar == WF_SCALAR_F32 ? (struct ladder){12, 0x1p-5, 0x1p-24}
                                   : (struct ladder){MOST_RUNGS, 0x1p-5, 0x1p-53};
}

// Removes from a sequence the term that shrinks by `ratio` from rung to rung. It gets one shorter.
static void remove_term(double *sequence, int length, double ratio)
{
    for (int k = 0; k + 1 < length; k++)
        sequence[k] = sequence[k + 1] + (sequence[k + 1] - sequence[k]) / (ratio - 1);
}

// Noise grows on the way down, and curvature shrinks. Only a kink stays.
static bool is_steady(const double *jumps)
{
    for (int k = 0; k < SUPPORT; k++)
        if (!(fabs(jumps[k + 1] - jumps[k]) < fabs(jumps[k]) / MARGIN))
            return false;
    return true;
}

static struct slope read_ladder(struct ladder ladder, const struct samples *samples, double centre)
{
    double slopes[MOST_RUNGS] = {0}, jumps[MOST_RUNGS] = {0};
    struct slope best = {.value = NAN, .error = INFINITY, .is_flat = true};
    for (int k = 0; k < ladder.rungs; k++) {
        double step = ldexp(ladder.top, -k), ahead = samples->ahead[k] - centre, behind = samples->behind[k] - centre;
        slopes[k] = (ahead - behind) / (2 * step);
        jumps[k] = (ahead + behind) / (2 * step);
        best.is_flat &= ahead == 0 && behind == 0;
    }
    remove_term(slopes, ladder.rungs, 4);
    remove_term(slopes, ladder.rungs - 1, 16);
    remove_term(jumps, ladder.rungs, 2);
    remove_term(jumps, ladder.rungs - 1, 8);
    int last = ladder.rungs - SPAN, first_usable = last + 1 - SUPPORT;
    double stray = ladder.epsilon * fabs(centre);
    for (int k = last; k >= 0; k--) {
        double step = ldexp(ladder.top, 1 - SPAN - k);
        stray = fmax(stray, step * fmax(distance(slopes[k], slopes[k + 1]), distance(jumps[k + 1], 0)));
        if (k == first_usable)
            best.noise = stray;
        if (k <= first_usable && stray / step < best.error) {
            best.value = slopes[k + 1];
            best.error = stray / step;
        }
    }
    best.jump = is_steady(jumps + first_usable) ? jumps[first_usable] : 0;
    return best;
}

// A longer ladder may only sharpen what a shorter one saw, unless that saw nothing move.
static bool is_better(struct slope slope, struct slope old)
{
    if (old.is_flat)
        return slope.is_flat ? slope.error < old.error : slope.error < 1e-3 * fabs(slope.value);
    return !slope.is_flat && slope.error < old.error &&
           (!isfinite(old.error) || distance(slope.value, old.value) <= MARGIN * old.error);
}

// The step along the line that moves no input by more than its size.
static double reach_of(const struct line *line, enum scale scale)
{
    double reach = INFINITY;
    for (int64_t k = 0; k < line->input_count; k++) {
        double size = scale == SCALE_UNIT ? 1 : line->typical[k];
        if (scale == SCALE_OWN && isnormal(line->point[k]))
            size = fabs(line->point[k]);
        if (line->direction[k] != 0)
            reach = fmin(reach, size / fabs(line->direction[k]));
    }
    return isnormal(reach) ? ldexp(1, ilogb(reach)) : 1;
}

// `work` has room for the inputs and the results.
static void sample(struct line *line, struct ladder ladder, double *work, struct samples *samples)
{
    double *results = work + line->input_count;
    for (int turn = 0; turn < 2 * ladder.rungs; turn++) {
        double step = ldexp(turn % 2 ? -ladder.top : ladder.top, -(turn / 2));
        for (int64_t k = 0; k < line->input_count; k++)
            work[k] = line->direction[k] != 0 ? line->point[k] + step * line->direction[k] : line->point[k];
        line->evaluate(line, work, results);
        for (int64_t k = 0; k < line->result_count; k++)
            (turn % 2 ? samples[k].behind : samples[k].ahead)[turn / 2] = results[k];
    }
}

bool weft_extrapolate(struct line *line, struct slope *slopes)
{
    struct samples *samples = calloc((size_t)line->result_count + 1, sizeof *samples);
    double *work = calloc((size_t)(line->input_count + line->result_count) + 1, sizeof *work), tried = 0;
    bool has_memory = samples && work, is_sharp = false;
    int scales = line->tries_unit_steps ? SCALE_COUNT : SCALE_UNIT;
    for (int scale = SCALE_OWN; has_memory && !is_sharp && scale < scales; scale++) {
        struct ladder ladder = ladder_for(line->coarsest);
        double reach = reach_of(line, (enum scale)scale);
        if (reach <= 2 * tried && tried <= 2 * reach)
            continue;
        tried = reach;
        double sharp = 0x1p12 * ladder.epsilon;
        ladder.top *= reach;
        sample(line, ladder, work, samples);
        is_sharp = true;
        for (int64_t k = 0; k < line->result_count; k++) {
            struct slope slope = read_ladder(ladder, &samples[k], line->centre[k]);
            slopes[k] = scale == SCALE_OWN || is_better(slope, slopes[k]) ? slope : slopes[k];
            is_sharp &= slopes[k].error < sharp * fabs(slopes[k].value);
        }
    }
    free(samples);
    free(work);
    return has_memory;
}
