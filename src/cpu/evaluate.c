// Formulas: cutting their box of scalars into tiles that fit a chunk, and sharing those among workers.
//
// A strip is the tiles that run down the whole length, and so share their totals. Workers take strips if there are
// enough, and else segments of every strip, whose partial totals are joined in order.
#include "cpu/chunks.h"

#include <float.h>
#include <math.h>

// A worker is worth starting for about this many scalars.
#define FORMULA_GRAIN ((int64_t)48 << 10)

// A segment has at least this many rows, which bounds the memory for partial totals.
#define SHORTEST_SEGMENT 16

// The totals of this many strips stay in cache, so a matrix no wider is folded in the order of its memory.
#define MOST_STRIPS_ABREAST 32

struct job {
    const struct formula *formula;
    const struct loops *loops;
    const struct domain *domain;
    struct place second;
    int64_t count; // of terms
    struct tile tile;
    int64_t strips, strips_across;
    int workers;
    char *partials; // with segments: [workers][outer][inner] totals
};

struct ports {
    struct port target, first, second;
};

static bool is_scan(const struct formula *formula)
{
    return formula->fold >= FOLD_INCLUSIVE_SCAN;
}

static wf_scalar scalar_of(struct place place)
{
    return place.layout->dtype->scalar;
}

static wf_scalar choose_domain(const struct formula *formula)
{
    wf_scalar target = scalar_of(formula->target), first = scalar_of(formula->first);
    wf_scalar second = formula->second.layout ? scalar_of(formula->second) : first;
    unsigned sources = 1U << first | 1U << second, short_reals = 1U << WF_SCALAR_F16 | 1U << WF_SCALAR_F32;
    if (!scalar_is_real(first) && !scalar_is_real(second)) {
        if ((sources | 1U << target) == 1U << WF_SCALAR_I32)
            return WF_SCALAR_I32;
        return sources == 1U << WF_SCALAR_U64 ? WF_SCALAR_U64 : WF_SCALAR_I64;
    }
    double constant = fabs(formula->constant);
    if ((sources & ~short_reals) || constant > FLT_MAX || (constant > 0 && constant < FLT_MIN))
        return WF_SCALAR_F64;
    bool suits_float = formula->fold == FOLD_NONE ? (short_reals >> target & 1U) != 0
                       : is_scan(formula)         ? target == WF_SCALAR_F32
                                                  : formula->term <= TERM_PRODUCT;
    return suits_float ? WF_SCALAR_F32 : WF_SCALAR_F64;
}

static void open_ports(const struct job *job, struct ports *ports)
{
    const struct formula *formula = job->formula;
    wf_scalar item = job->domain->item;
    bool has_totals = formula->fold != FOLD_NONE && !is_scan(formula);
    weft_port_open(&ports->target, job->loops, formula->target, has_totals ? job->domain->total : item, 1, job->count);
    weft_port_open(&ports->first, job->loops, formula->first, item, formula->first_repeats, job->count);
    if (formula->term != TERM_FIRST)
        weft_port_open(&ports->second, job->loops, job->second, item,
                       formula->second.layout ? formula->second_repeats : 1, job->count);
}

// ---- Without a fold

static void map_piece(void *state, int worker, int phase)
{
    (void)phase;
    const struct job *job = state;
    const struct formula *formula = job->formula;
    struct ports ports;
    open_ports(job, &ports);
    struct range chunks = range_piece((job->count + CHUNK - 1) / CHUNK, worker, job->workers);
    for (int64_t begin = chunks.begin * CHUNK; begin < chunks.end * CHUNK; begin += CHUNK) {
        int64_t count = smaller(CHUNK, job->count - begin);
        const char *first = port_items(&ports.first, begin, count, true);
        if (formula->term == TERM_FIRST && !formula->adds) {
            weft_port_store(&ports.target, begin, count, first);
            continue;
        }
        const char *second = formula->term == TERM_FIRST ? first : port_items(&ports.second, begin, count, true);
        job->domain->map(formula->term, formula->adds, port_items(&ports.target, begin, count, formula->adds), first,
                         second, count);
        port_flush(&ports.target, begin, count);
    }
}

// ---- Strips

struct strip {
    struct tile tile;
    int64_t first_term, first_total, totals;
};

static struct strip strip_at(const struct job *job, int64_t index)
{
    const struct formula *formula = job->formula;
    struct tile tile = job->tile;
    int64_t slab = index / job->strips_across * tile.slabs, column = index % job->strips_across * tile.columns;
    tile.slabs = smaller(tile.slabs, formula->outer - slab);
    tile.columns = smaller(tile.columns, formula->inner - column);
    return (struct strip){tile, slab * formula->length * formula->inner + column, slab * formula->inner + column,
                          tile.slabs * tile.columns};
}

static void deliver(const struct job *job, struct port *target, int64_t begin, int64_t count, const char *items)
{
    if (!job->formula->adds) {
        weft_port_store(target, begin, count, items);
        return;
    }
    job->loops->domains[target->wanted]->map(TERM_FIRST, true, port_items(target, begin, count, true), items, items,
                                             count);
    port_flush(target, begin, count);
}

static fold_loop *joining(const struct domain *domain, enum fold fold)
{
    return fold == FOLD_MIN ? domain->min : fold == FOLD_MAX ? domain->max : domain->sum;
}

static void fold_tile(const struct job *job, struct ports *ports, char *totals, int64_t begin, struct tile tile)
{
    enum term term = job->formula->term;
    int64_t count = tile.slabs * tile.rows * tile.columns;
    const char *first = port_items(&ports->first, begin, count, true);
    const char *second = term == TERM_FIRST ? first : port_items(&ports->second, begin, count, true);
    struct chunk terms;
    if (term > TERM_PRODUCT) {
        job->domain->map(term, false, terms.bytes, first, second, count);
        first = terms.bytes;
    }
    (term == TERM_PRODUCT ? job->domain->sum_products : joining(job->domain, job->formula->fold))(totals, first, second,
                                                                                                  tile);
}

static void scan_tile(const struct job *job, struct ports *ports, char *totals, int64_t begin, struct tile tile)
{
    int64_t count = tile.slabs * tile.rows * tile.columns;
    struct chunk sums;
    bool is_direct = ports->target.direct && !job->formula->adds;
    job->domain->scan(job->formula->fold == FOLD_EXCLUSIVE_SCAN,
                      is_direct ? port_items(&ports->target, begin, count, false) : sums.bytes, totals,
                      port_items(&ports->first, begin, count, true), tile);
    if (!is_direct)
        deliver(job, &ports->target, begin, count, sums.bytes);
}

static void run_rows(const struct job *job, struct ports *ports, struct strip strip, struct range rows, bool scans,
                     char *totals)
{
    for (int64_t row = rows.begin; row < rows.end; row += job->tile.rows) {
        strip.tile.rows = smaller(job->tile.rows, rows.end - row);
        (scans ? scan_tile : fold_tile)(job, ports, totals, strip.first_term + row * job->formula->inner, strip.tile);
    }
}

static void run_strips(void *state, int worker, int phase)
{
    (void)phase;
    const struct job *job = state;
    const struct formula *formula = job->formula;
    struct ports ports;
    open_ports(job, &ports);
    struct range strips = range_piece(job->strips, worker, job->workers);
    for (int64_t s = strips.begin; s < strips.end; s++) {
        struct strip strip = strip_at(job, s);
        struct chunk totals;
        job->domain->start(formula->fold, totals.bytes, strip.totals);
        run_rows(job, &ports, strip, (struct range){0, formula->length}, is_scan(formula), totals.bytes);
        if (!is_scan(formula))
            deliver(job, &ports.target, strip.first_total, strip.totals, totals.bytes);
    }
}

// ---- Segments

// Each worker's partial totals have cache lines of their own.
static int64_t partials_size(const struct formula *formula)
{
    return (formula->outer * formula->inner * (int64_t)sizeof(double) / POOL_ALIGNMENT + 1) * POOL_ALIGNMENT;
}

static char *partials_of(const struct job *job, int worker, struct strip strip)
{
    return job->partials + worker * partials_size(job->formula) + strip.first_total * (int64_t)sizeof(double);
}

static void join_partials(const struct job *job, struct strip strip, int workers, char *totals)
{
    const struct domain *wide = job->loops->domains[job->domain->total];
    wide->start(job->formula->fold, totals, strip.totals);
    for (int w = 0; w < workers; w++) {
        const char *partials = partials_of(job, w, strip);
        joining(wide, job->formula->fold)(totals, partials, partials, (struct tile){1, 1, strip.totals});
    }
}

static bool goes_abreast(const struct job *job)
{
    return job->formula->outer == 1 && job->strips > 1 && job->strips <= MOST_STRIPS_ABREAST && !is_scan(job->formula);
}

// The first phase folds each segment. In a second, a scan goes on from the totals of the segments before.
static void run_segments(void *state, int worker, int phase)
{
    const struct job *job = state;
    const struct formula *formula = job->formula;
    if (phase == 0 && is_scan(formula) && worker == job->workers - 1)
        return;
    struct ports ports;
    open_ports(job, &ports);
    struct chunk before;
    struct range rows = range_piece(formula->length, worker, job->workers);
    for (int64_t row = rows.begin, band = goes_abreast(job) ? 1 : range_size(rows); row < rows.end; row += band) {
        for (int64_t s = 0; s < job->strips; s++) {
            struct strip strip = strip_at(job, s);
            char *totals = phase == 0 ? partials_of(job, worker, strip) : before.bytes;
            if (row == rows.begin)
                join_partials(job, strip, phase == 0 ? 0 : worker, totals);
            run_rows(job, &ports, strip, (struct range){row, row + band}, phase == 1, totals);
        }
    }
}

static wf_status evaluate_in_segments(wf_context *context, struct job *job)
{
    const struct formula *formula = job->formula;
    size_t bytes = (size_t)(job->workers * partials_size(formula));
    job->partials = weft_allocate(context, bytes);
    if (!job->partials)
        return WF_ERROR_MEMORY;
    weft_cpu_parallel(context, job->workers, is_scan(formula) ? 2 : 1, run_segments, job);
    struct port target;
    weft_port_open(&target, job->loops, formula->target, job->domain->total, 1, job->count);
    for (int64_t s = 0; !is_scan(formula) && s < job->strips; s++) {
        struct strip strip = strip_at(job, s);
        struct chunk totals;
        join_partials(job, strip, job->workers, totals.bytes);
        deliver(job, &target, strip.first_total, strip.totals, totals.bytes);
    }
    weft_free(context, job->partials, bytes);
    return WF_OK;
}

static wf_status evaluate_fold(wf_context *context, struct job *job)
{
    const struct formula *formula = job->formula;
    struct tile *tile = &job->tile;
    tile->columns = smaller(formula->inner, CHUNK);
    tile->rows = smaller(formula->length, CHUNK / tile->columns);
    tile->slabs = larger(1, CHUNK / (formula->length * formula->inner));
    job->strips_across = (formula->inner + CHUNK - 1) / CHUNK;
    job->strips = (formula->outer + tile->slabs - 1) / tile->slabs * job->strips_across;
    bool strips_divide = job->strips >= 8 * (int64_t)job->workers || formula->outer % job->workers == 0;
    if ((!strips_divide || goes_abreast(job)) && tile->slabs == 1 &&
        formula->length >= SHORTEST_SEGMENT * (int64_t)job->workers)
        return evaluate_in_segments(context, job);
    weft_cpu_parallel(context, job->workers, 1, run_strips, job);
    return WF_OK;
}

wf_status weft_cpu_evaluate(wf_context *context, const struct formula *formula)
{
    struct job job = {.formula = formula, .loops = context_loops(context), .second = formula->second};
    job.domain = job.loops->domains[choose_domain(formula)];
    job.count = formula->outer * formula->length * formula->inner;
    job.workers = (int)larger(1, smaller(job.count / FORMULA_GRAIN, context->threads));

    _Alignas(double) char constant[sizeof(double)];
    struct layout everywhere = {
        .dtype = weft_scalar_dtype(job.domain->item), .rank = 1, .axes = {{job.count, 0, NULL}}};
    if (formula->term != TERM_FIRST && !formula->second.layout) {
        int64_t whole = scalar_is_real(job.domain->item) ? 0 : (int64_t)formula->constant;
        if (scalar_is_real(job.domain->item))
            weft_convert(job.domain->item, constant, WF_SCALAR_F64, &formula->constant);
        else
            weft_convert(job.domain->item, constant, WF_SCALAR_I64, &whole);
        job.second = (struct place){constant, &everywhere};
    }
    if (formula->fold != FOLD_NONE)
        return evaluate_fold(context, &job);
    weft_cpu_parallel(context, job.workers, 1, map_piece, &job);
    return WF_OK;
}
