// The parts of running a kernel that go lane by lane, and so are the same for every instruction set. They are in
// libweft. Vectors come to them as arrays of `lanes` scalars.
#ifndef WEFT_CPU_GENERAL_H
#define WEFT_CPU_GENERAL_H

#include <weft/abi.h>

// The most 32-bit words that one access on the fast path may move for each lane.
#define WF_MAX_SCATTERED_WORDS 32

// Threads that run together: `thread` and those after it on `axis`, where `active` has a bit.
typedef struct wf_group {
    wf_work *work;
    int64_t thread[WF_MAX_RANK];
    int axis, lanes;
    unsigned active;
} wf_group;

typedef enum wf_access_kind {
    WF_ACCESS_LOAD,
    WF_ACCESS_STORE,
    WF_ACCESS_ADD,
    WF_ACCESS_MIN,
    WF_ACCESS_MAX
} wf_access_kind;

// An access of `count` consecutive scalars. In a vector, those narrower than 32 bits are widened.
typedef struct wf_access {
    wf_site site;
    wf_access_kind kind;
    wf_scalar scalar;
    int count;
    int array; // that may be watched, or -1
    int element_size;
} wf_access;

typedef struct wf_address {
    char *data;
    const char *source; // as in wf_argument
    int64_t displacement;
    const int64_t *offsets; // of each lane, on top of the displacement
} wf_address;

// The functions that return a bool give false if the worker must stop.

// Loads into `old`, or stores or combines `values`. An update is atomic if it is a minimum or a maximum, or if `old` is
// not NULL. A store keeps what it overwrites if `journal`, the length of the journal, is not NULL.
bool wf_access_lanes(const wf_group *group, const wf_access *access, const wf_address *address, const void *values,
                     void *old, int64_t *journal);
// Adds one sum to each scalar, rounding once.
bool wf_add_sums(wf_work *work, const wf_access *access, char *data, int64_t offset, const double *sums);

// Keeps the bytes at an address in the journal.
bool wf_keep(wf_work *work, int64_t *journal, char *address, size_t bytes);
// Puts back all that was kept since the journal had the length `mark`.
void wf_roll_back(const wf_work *work, int64_t *journal, int64_t mark);

// Gives each lane the remembered value that it has the position of.
void wf_recall(const wf_group *group, const void *positions, void *values);

// Fails the launch in the first active lane. `values` has a vector of 64-bit scalars for each that the site shows.
__attribute__((cold)) bool wf_fail(const wf_group *group, const wf_site *site, const void *values);

// Prints a line for each active lane. `values` is as above.
bool wf_print_lanes(const wf_group *group, const wf_site *site, const void *values);

#endif
