// Transfers within the GPU, and to and from the host.
#include "gpu.h"

#include "transfer.image.h"
#include <string.h>

enum { WIDEST_ITEM = 16 };

static CUmemorytype memory_type(wf_context *context, const void *memory, bool *is_managed)
{
    unsigned type = 0, managed = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    QUIETLY(gpu_of(context), PointerGetAttributes, 2, wanted, (void *[]){&type, &managed}, (CUdeviceptr)memory);
    *is_managed = managed;
    return type;
}

bool weft_gpu_reaches(wf_context *context, const void *memory)
{
    bool is_managed = false;
    return memory_type(context, memory, &is_managed) || is_managed;
}

// Pinned or managed memory counts as the host's unless it is wrapped: the program may use it as soon as a call returns.
bool weft_gpu_is_on_host(wf_context *context, struct place place)
{
    char *first = place.bytes + place.layout->offset;
    for (int a = 0; a < place.layout->rank; a++)
        first += axis_offset(place.layout->axes[a], 0);
    bool is_managed = false;
    CUmemorytype type = memory_type(context, first, &is_managed);
    if (!is_managed && type != CU_MEMORYTYPE_HOST)
        return !type;
    for (struct link *link = context->wrappings.next; link != &context->wrappings; link = link->next)
        if (LINKED(link, struct wrapping, link)->memory == place.bytes)
            return false;
    return true;
}

// The driver takes its own copy of memory that is not pinned.
wf_status weft_gpu_upload(wf_context *context, void *target, const void *source, size_t bytes)
{
    if (weft_gpu_is_captured(context))
        return weft_fail(context, WF_ERROR_DEVICE,
                         "%zu bytes of host memory cannot go to the GPU while its stream is being captured", bytes);
    return weft_gpu_copy(context, target, source, bytes, weft_gpu_reaches(context, source));
}

void weft_gpu_move(wf_context *context, const struct move *move)
{
    weft_gpu_run_own(context, wf_cuda_image, move->kind >= MOVE_ADD ? "weft_add" : "weft_move", move->walk.count, move,
                     sizeof *move);
}

// ---- Within the GPU, or from a few bytes of the host's that go with the launch

struct moving {
    wf_context *context;
    enum transfer transfer;
    struct place target, source;
    size_t literal_bytes; // if not 0, the source is that many from its `bytes`, which are aligned
};

static void run_move(const struct moving *moving, struct move *move)
{
    if (moving->literal_bytes) {
        size_t skipped = (size_t)(move->source.bytes - moving->source.bytes);
        memcpy(move->literal, move->source.bytes, moving->literal_bytes - skipped);
        move->source.bytes = NULL;
    }
    weft_gpu_move(moving->context, move);
}

static void add_leaf(void *state, struct leaf leaf)
{
    const struct moving *moving = state;
    if (moving->transfer == TRANSFER_ADD_REAL && !scalar_is_real(leaf.scalar))
        return;
    struct place target = {moving->target.bytes + leaf.offset, moving->target.layout};
    struct place source = {moving->source.bytes + leaf.offset, moving->source.layout};
    int size = (int)wf_scalar_size(leaf.scalar);
    struct move move;
    int item = weft_gpu_describe(moving->context, &move, target, source, (size_t)leaf.count * (size_t)size,
                                 leaf.scalar == WF_SCALAR_F32 ? WIDEST_ITEM : size, size);
    move.kind = target.layout->may_repeat ? MOVE_ADD_ATOMICALLY : MOVE_ADD;
    move.item = item == WIDEST_ITEM ? FOUR_FLOATS : (int)leaf.scalar;
    if (item)
        run_move(moving, &move);
}

static void move_elements(struct moving *moving)
{
    wf_dtype dtype = moving->target.layout->dtype;
    if (moving->transfer != TRANSFER_COPY) {
        weft_each_leaf(dtype, 0, add_leaf, moving);
        return;
    }
    struct move move;
    int item = weft_gpu_describe(moving->context, &move, moving->target, moving->source, dtype->size, WIDEST_ITEM, 0);
    move.item = item;
    if (item)
        run_move(moving, &move);
}

static void run_fill(wf_context *context, const struct fill *fill)
{
    int64_t longest = 0;
    for (int k = 0; k < MOST_ZEROED; k++)
        longest = larger(longest, fill->bytes[k]);
    weft_gpu_run_own(context, wf_cuda_image, "weft_fill", (longest + WIDEST_ITEM - 1) / WIDEST_ITEM, fill,
                     sizeof *fill);
}

// Returns false, and does nothing, unless it can go in the widest words. NULL stands for zeros.
static bool fill_packed(wf_context *context, struct place target, const char *element)
{
    size_t size = element ? target.layout->dtype->size : 1, pattern = size;
    while (pattern % WIDEST_ITEM)
        pattern *= 2;
    char *first = target.bytes + target.layout->offset;
    if (!weft_layout_is_packed(target.layout) || (uintptr_t)first % WIDEST_ITEM || pattern > LITERAL_BYTES)
        return false;
    struct fill fill;
    memset(&fill, 0, sizeof fill);
    fill.target[0] = first;
    fill.bytes[0] = weft_layout_count(target.layout) * (int64_t)target.layout->dtype->size;
    fill.period = (int64_t)pattern / WIDEST_ITEM;
    for (size_t at = 0; element && at < pattern; at += size)
        memcpy(fill.pattern + at, element, size);
    run_fill(context, &fill);
    return true;
}

static void zero(wf_context *context, struct place target)
{
    struct move move;
    if (fill_packed(context, target, NULL))
        return;
    int item = weft_gpu_describe(context, &move, target, target, target.layout->dtype->size, WIDEST_ITEM, 0);
    move.item = item;
    move.source = (struct span){0};
    if (item)
        weft_gpu_move(context, &move);
}

void weft_gpu_zero(wf_context *context, char *const *targets, const int64_t *bytes)
{
    struct fill fill;
    memset(&fill, 0, sizeof fill);
    fill.period = 1;
    for (int k = 0, used = 0; targets[k]; k++) {
        if ((uintptr_t)targets[k] % WIDEST_ITEM) {
            struct layout layout = weft_packed_layout(WF_U8, WF_SHAPE(bytes[k]));
            zero(context, (struct place){targets[k], &layout});
        } else {
            fill.target[used] = targets[k];
            fill.bytes[used++] = bytes[k];
        }
    }
    run_fill(context, &fill);
}

// ---- To and from the host

// The distinct elements of a place: an axis along which it repeats has an extent of 1.
static struct layout without_repeats(struct layout layout)
{
    for (int a = 0; a < layout.rank; a++)
        layout.axes[a].extent = layout.axes[a].stride == 0 ? 1 : layout.axes[a].extent;
    return layout;
}

static void send_packed(struct moving *moving, const char *elements, size_t bytes, const struct layout *layout)
{
    wf_context *context = moving->context;
    struct place target = moving->target;
    bool is_copy = moving->transfer == TRANSFER_COPY;
    if (is_copy && bytes == layout->dtype->size && fill_packed(context, target, elements))
        return;
    if (bytes <= LITERAL_BYTES) {
        _Alignas(WIDEST_ITEM) char literal[LITERAL_BYTES];
        move_elements(
            &(struct moving){context, moving->transfer, target, {memcpy(literal, elements, bytes), layout}, bytes});
    } else if (is_copy && weft_layout_is_packed(target.layout) && weft_layout_is_packed(layout)) {
        weft_gpu_upload(context, target.bytes + target.layout->offset, elements, bytes);
    } else {
        moving->source = (struct place){weft_gpu_allocate(context, bytes), layout};
        if (moving->source.bytes && weft_gpu_upload(context, moving->source.bytes, elements, bytes) == WF_OK)
            move_elements(moving);
        weft_gpu_free(context, moving->source.bytes, bytes);
    }
}

static void send(struct moving moving)
{
    wf_context *context = moving.context;
    struct place source = moving.source;
    struct layout distinct = without_repeats(*source.layout);
    struct layout packed = weft_packed_layout(distinct.dtype, weft_layout_shape(&distinct)), spread = packed;
    for (int a = 0; a < packed.rank; a++)
        if (distinct.axes[a].extent != source.layout->axes[a].extent)
            spread.axes[a] = (struct axis){source.layout->axes[a].extent, 0, NULL};
    size_t bytes = (size_t)weft_layout_range(&packed).end;
    if (weft_layout_is_packed(&distinct)) {
        send_packed(&moving, source.bytes + distinct.offset, bytes, &spread);
        return;
    }
    char *gathered = weft_allocate(context, bytes);
    if (!gathered)
        return;
    weft_cpu_device.transfer(context, TRANSFER_COPY, (struct place){gathered, &packed},
                             (struct place){source.bytes, &distinct});
    send_packed(&moving, gathered, bytes, &spread);
    weft_free(context, gathered, bytes);
}

static wf_status fetch_packed(wf_context *context, char *elements, size_t bytes, struct place source,
                              const struct layout *packed)
{
    bool is_packed = weft_layout_is_packed(source.layout);
    char *gathered = is_packed ? source.bytes + source.layout->offset : weft_gpu_allocate(context, bytes);
    if (!gathered)
        return WF_ERROR_MEMORY;
    if (!is_packed)
        move_elements(&(struct moving){context, TRANSFER_COPY, {gathered, packed}, source, 0});
    weft_gpu_wait(context);
    wf_status status =
        weft_gpu_is_captured(context) ? WF_ERROR_DEVICE : weft_gpu_copy(context, elements, gathered, bytes, true);
    weft_gpu_free(context, is_packed ? NULL : gathered, bytes);
    return status;
}

static void fetch(wf_context *context, enum transfer transfer, struct place target, struct place source)
{
    struct layout packed = weft_packed_layout(source.layout->dtype, weft_layout_shape(source.layout));
    size_t bytes = (size_t)weft_layout_range(&packed).end;
    if (transfer == TRANSFER_COPY && weft_layout_is_packed(target.layout)) {
        fetch_packed(context, target.bytes + target.layout->offset, bytes, source, &packed);
        return;
    }
    char *elements = weft_allocate(context, bytes);
    if (elements && fetch_packed(context, elements, bytes, source, &packed) == WF_OK)
        weft_cpu_device.transfer(context, transfer, target, (struct place){elements, &packed});
    weft_free(context, elements, bytes);
}

void weft_gpu_transfer(wf_context *context, enum transfer transfer, struct place target, struct place source)
{
    if (weft_layout_count(target.layout) == 0)
        return;
    bool to_host = weft_gpu_is_on_host(context, target);
    bool from_host = transfer == TRANSFER_ZERO ? to_host : weft_gpu_is_on_host(context, source);
    if (to_host && from_host)
        weft_cpu_device.transfer(context, transfer, target, source);
    else if (to_host)
        fetch(context, transfer, target, source);
    else if (transfer == TRANSFER_MIN || transfer == TRANSFER_MAX)
        weft_report(context, WF_ERROR_DEVICE, "a GPU has no transfer by minimum or maximum");
    else if (transfer == TRANSFER_ZERO)
        zero(context, target);
    else if (from_host)
        send((struct moving){context, transfer, target, source, 0});
    else
        move_elements(&(struct moving){context, transfer, target, source, 0});
}

// ---- Ties

struct sharing {
    wf_context *context;
    const struct ties *ties;
};

static void share_leaf(void *state, struct leaf leaf)
{
    const struct sharing *sharing = state;
    const struct ties *ties = sharing->ties;
    struct tie_shares job = {ties->before + leaf.offset,
                             ties->after + leaf.offset,
                             ties->gradient + leaf.offset,
                             ties->shares + leaf.offset,
                             ties->count,
                             (int64_t)ties->dtype->size,
                             leaf.count,
                             leaf.scalar};
    if (scalar_is_real(leaf.scalar))
        weft_gpu_run_own(sharing->context, wf_cuda_image, "weft_share_ties", job.count * job.width, &job, sizeof job);
}

void weft_gpu_share_ties(wf_context *context, const struct ties *ties)
{
    weft_each_leaf(ties->dtype, 0, share_leaf, &(struct sharing){context, ties});
}
