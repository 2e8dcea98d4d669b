// Gathering, converting and scattering chunks of scalars.
#include "cpu/chunks.h"

#include <string.h>

void weft_convert(wf_scalar to, void *target, wf_scalar from, const void *source)
{
    weft_loops_baseline.convert[to][from](target, source, 1);
}

// A range of the place's packed bytes, which may begin and end within elements.
struct move {
    const struct port *port;
    bool stores;
    char *packed;
    int64_t skipped, left;
};

static void move_elements(struct move *move, struct strand strand, int64_t size)
{
    struct strand packed = {move->packed, {strand.axis.extent, size, NULL}};
    weft_cpu_copy(move->port->loops, size, move->stores ? strand : packed, move->stores ? packed : strand);
    move->packed += size * strand.axis.extent;
    move->left -= size * strand.axis.extent;
}

static bool move_run(void *state, struct run run, struct run same)
{
    (void)same;
    struct move *move = state;
    struct strand strand = {move->port->place.bytes + run.offset, run.axis};
    int64_t size = (int64_t)move->port->place.layout->dtype->size;
    for (int64_t i = 0; i < run.axis.extent;) {
        int64_t rest = run.axis.extent - i;
        int64_t whole = move->skipped ? 0 : move->left >= rest * size ? rest : move->left / size;
        struct strand part = strand_part(strand, i, larger(whole, 1));
        part.bytes += move->skipped;
        move_elements(move, part, whole ? size : smaller(size - move->skipped, move->left));
        move->skipped = 0;
        i += part.axis.extent;
    }
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): a load writes it
static void move_scalars(const struct port *port, bool stores, char *packed, int64_t begin, int64_t count)
{
    const struct layout *layout = port->place.layout;
    int64_t size = (int64_t)layout->dtype->size, scalar_size = (int64_t)wf_scalar_size(port->stored);
    struct move move = {port, stores, packed, begin * scalar_size % size, count * scalar_size};
    struct range elements = {begin * scalar_size / size, ((begin + count) * scalar_size + size - 1) / size};
    weft_traverse(layout, layout, elements, move_run, &move);
}

static void load_scalars(const struct port *port, char *items, int64_t begin, int64_t count)
{
    struct chunk gathered;
    size_t size = wf_scalar_size(port->stored);
    bool converts = port->stored != port->wanted;
    char *stored = port->packed ? port->packed + (size_t)begin * size : converts ? gathered.bytes : items;
    if (!port->packed)
        move_scalars(port, false, stored, begin, count);
    if (converts)
        port->loops->convert[port->wanted][port->stored](items, stored, count);
    else if (port->packed)
        memcpy(items, stored, (size_t)count * size);
}

static void repeat_item(const struct port *port, char *items, char *item, int64_t count)
{
    int64_t size = port->item_size;
    weft_cpu_copy(port->loops, size, (struct strand){items, {count, size, NULL}},
                  (struct strand){item, {count, 0, NULL}});
}

void weft_port_load(struct port *port, int64_t begin, int64_t count)
{
    if (port->repeats == 1) {
        load_scalars(port, port->chunk.bytes, begin, count);
        return;
    }
    struct chunk distinct;
    int64_t first = begin / port->repeats, last = (begin + count - 1) / port->repeats;
    load_scalars(port, distinct.bytes, first, last - first + 1);
    for (int64_t i = first; i <= last; i++) {
        struct range run = range_common((struct range){i * port->repeats, (i + 1) * port->repeats},
                                        (struct range){begin, begin + count});
        repeat_item(port, port->chunk.bytes + (run.begin - begin) * port->item_size,
                    distinct.bytes + (i - first) * port->item_size, range_size(run));
    }
}

void weft_port_store(const struct port *port, int64_t begin, int64_t count, const char *items)
{
    struct chunk converted;
    size_t size = wf_scalar_size(port->stored);
    bool converts = port->stored != port->wanted;
    char *stored = port->packed ? port->packed + (size_t)begin * size : converts ? converted.bytes : (char *)items;
    if (converts)
        port->loops->convert[port->stored][port->wanted](stored, items, count);
    else if (port->packed)
        memcpy(stored, items, (size_t)count * size);
    if (!port->packed)
        move_scalars(port, true, stored, begin, count);
}

static bool repeats_one_scalar(const struct layout *layout, int repeats)
{
    bool is_repeated = repeats > 1;
    for (int a = 0; a < layout->rank; a++) {
        if (layout->axes[a].extent > 1 && layout->axes[a].stride != 0)
            return false;
        is_repeated |= layout->axes[a].extent > 1;
    }
    return is_repeated && layout->dtype->rows * layout->dtype->columns == 1;
}

void weft_port_open(struct port *port, const struct loops *loops, struct place place, wf_scalar wanted, int repeats,
                    int64_t most)
{
    port->loops = loops;
    port->place = place;
    port->stored = place.layout->dtype->scalar;
    port->wanted = wanted;
    port->repeats = repeats;
    port->item_size = (int64_t)wf_scalar_size(wanted);
    port->packed = weft_layout_is_packed(place.layout) ? place.bytes + place.layout->offset : NULL;
    if ((uintptr_t)port->packed & (wf_scalar_size(port->stored) - 1)) // a member of a packed struct
        port->packed = NULL;
    port->direct = port->stored == wanted && repeats == 1 ? port->packed : NULL;
    port->is_constant = repeats_one_scalar(place.layout, repeats);
    if (port->is_constant) {
        _Alignas(double) char item[sizeof(double)];
        load_scalars(port, item, 0, 1);
        repeat_item(port, port->chunk.bytes, item, smaller(most, CHUNK));
    }
}
