// The scalars of any place, a chunk at a time, packed and in the type that the loops compute with.
#ifndef WEFT_CPU_CHUNKS_H
#define WEFT_CPU_CHUNKS_H

#include "cpu/cpu.h"

struct chunk {
    _Alignas(POOL_ALIGNMENT) char bytes[CHUNK * sizeof(double)];
};

// One worker's window on a place.
struct port {
    const struct loops *loops;
    struct place place;
    wf_scalar stored, wanted;
    int64_t repeats, item_size;
    char *packed;     // where the scalars begin, if they are packed
    char *direct;     // the same, if they also need neither converting nor repeating
    bool is_constant; // all the scalars are one, and the chunk is full of it
    struct chunk chunk;
};

// `most` bounds the counts that will be asked for.
void weft_port_open(struct port *port, const struct loops *loops, struct place place, wf_scalar wanted, int repeats,
                    int64_t most);

// Fills the port's chunk with `count` scalars from position `begin` on.
void weft_port_load(struct port *port, int64_t begin, int64_t count);

void weft_port_store(const struct port *port, int64_t begin, int64_t count, const char *items);

// Where the scalars from `begin` on can be found or put, as they stand in the place if it `loads`.
static inline char *port_items(struct port *port, int64_t begin, int64_t count, bool loads)
{
    if (port->direct)
        return port->direct + begin * port->item_size;
    if (loads && !port->is_constant)
        weft_port_load(port, begin, count);
    return port->chunk.bytes;
}

// Gives the place what was put at port_items.
static inline void port_flush(struct port *port, int64_t begin, int64_t count)
{
    if (!port->direct)
        weft_port_store(port, begin, count, port->chunk.bytes);
}

#endif
