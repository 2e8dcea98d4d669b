// What wf_tape_measure finds out, and what a check leaves for the report.
#ifndef WEFT_REPORT_PROFILE_H
#define WEFT_REPORT_PROFILE_H

#include "core/map.h"
#include "tape/tape.h"

// Of the last run and the last backward pass.
struct timing {
    double forward, backward; // in seconds; 0 if it was not measured
};

// The adjoint of what a step read of one array.
struct adjoint_size {
    const struct step *step;
    const struct slot *slot;
    double norm;
    bool is_finite;
};

struct profile {
    struct observer observer;
    wf_tape *tape;
    struct map positions;  // from the address of a step to its timing's position in the list, plus 1
    struct vector timings; // of struct timing
    struct vector sizes;   // of struct adjoint_size, last step first
    double began_at;
    bool is_reported; // $WEFT_REPORT has been written since the tape last ran
};

// NULL if the tape is not measured.
struct profile *weft_profile_of(const wf_tape *tape);

// The profile may be NULL.
struct timing weft_timing_of(const struct profile *profile, const struct step *step);

// Writes the report to $WEFT_REPORT, if that is set. It does so even if the context has an error, and shows that.
void weft_report_if_asked(wf_tape *tape);

wf_status weft_write_report(const char *function, const wf_tape *tape, const char *path);

// A cell stands for a block of a Jacobian, and holds the entry of it with the largest error.
struct heat_cell {
    int64_t row, column;
    double adjoint, difference, error;
};

struct heat_map {
    size_t size; // in bytes, with the cells
    int64_t rows, columns;
    int64_t cell_rows, cell_columns;
    const char *input, *output, *verdict;
    struct heat_cell cells[];
};

#endif
