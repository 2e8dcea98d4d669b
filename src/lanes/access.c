// The general path of memory accesses from kernels: any scalar, any address, one lane after another.
#include "lanes/group.h"

#include <weft/scalar.h>

// A scalar in the type that a kernel computes with.
typedef union number {
    wf_i32 i32;
    wf_u32 u32;
    wf_i64 i64;
    wf_u64 u64;
    wf_f32 f32;
    wf_f64 f64;
} number;

// A scalar as memory holds it.
typedef union stored {
    number wide;
    uint8_t u8;
    int8_t i8;
    uint16_t u16;
    int16_t i16;
    _Float16 f16;
} stored;

static number widen(wf_scalar scalar, stored value)
{
    switch (scalar) {
    case WF_SCALAR_BOOL:
    case WF_SCALAR_U8:
        return (number){.i32 = value.u8};
    case WF_SCALAR_I8:
        return (number){.i32 = (wf_i32)value.i8};
    case WF_SCALAR_U16:
        return (number){.i32 = value.u16};
    case WF_SCALAR_I16:
        return (number){.i32 = value.i16};
    case WF_SCALAR_F16:
        return (number){.f32 = (wf_f32)value.f16};
    default:
        return value.wide;
    }
}

static stored narrow(wf_scalar scalar, number value)
{
    if (scalar == WF_SCALAR_F16)
        return (stored){.f16 = (_Float16)value.f32};
    if (wf_scalar_size(scalar) == 1)
        return (stored){.u8 = (uint8_t)value.i32};
    return wf_scalar_size(scalar) == 2 ? (stored){.u16 = (uint16_t)value.i32} : (stored){value};
}

#define COMBINE(T)                                           \
    (number)                                                 \
    {                                                        \
        .T = kind == WF_ACCESS_ADD   ? wf_add_##T(a.T, b.T)  \
             : kind == WF_ACCESS_MIN ? wf_fmin_##T(a.T, b.T) \
                                     : wf_fmax_##T(a.T, b.T) \
    }

static number combine(wf_access_kind kind, wf_scalar scalar, number a, number b)
{
    switch (scalar) {
    case WF_SCALAR_U32:
        return COMBINE(u32);
    case WF_SCALAR_I64:
        return COMBINE(i64);
    case WF_SCALAR_U64:
        return COMBINE(u64);
    case WF_SCALAR_F16:
    case WF_SCALAR_F32:
        return COMBINE(f32);
    case WF_SCALAR_F64:
        return COMBINE(f64);
    default:
        return COMBINE(i32);
    }
}

// Runs `action` with `field`, the member of a `stored` that has this many bytes, and `T`, its type.
#define BY_SIZE(bytes, action)      \
    switch (bytes) {                \
    case 1:                         \
        action(uint8_t, u8);        \
        break;                      \
    case 2:                         \
        action(uint16_t, u16);      \
        break;                      \
    case 4:                         \
        action(uint32_t, wide.u32); \
        break;                      \
    default:                        \
        action(uint64_t, wide.u64); \
    }

static stored fetch(const char *address, size_t bytes)
{
    stored value = {{0}};
#define FETCH(T, field) value.field = __atomic_load_n((const T *)address, __ATOMIC_RELAXED)
    BY_SIZE(bytes, FETCH)
    return value;
}

static void put(char *address, size_t bytes, stored value)
{
#define PUT(T, field) memcpy(address, &value.field, sizeof(T))
    BY_SIZE(bytes, PUT)
}

// Replaces `*old` in memory. If something else is there by now, gives that in `*old` instead.
static bool exchange(void *address, size_t bytes, stored *old, stored value)
{
    bool done = false;
#define EXCHANGE(T, field)                                                                                        \
    done = old->field == value.field || __atomic_compare_exchange_n((T *)address, &old->field, value.field, true, \
                                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)
    BY_SIZE(bytes, EXCHANGE)
    return done;
}

// Does the access to one scalar. Returns what was there.
static number access_scalar(const wf_access *access, char *data, const char *source, number value, bool is_atomic)
{
    wf_scalar scalar = access->scalar;
    size_t bytes = wf_scalar_size(scalar);
    if (access->kind == WF_ACCESS_STORE) {
        put(data, bytes, narrow(scalar, value));
        return value;
    }
    stored old = fetch(source, bytes);
    for (bool done = access->kind == WF_ACCESS_LOAD; !done;) {
        stored next = narrow(scalar, combine(access->kind, scalar, widen(scalar, old), value));
        done = !is_atomic || exchange(data, bytes, &old, next);
        if (!is_atomic)
            put(data, bytes, next);
    }
    return widen(scalar, old);
}

static bool is_watched(const wf_work *work, const wf_access *access)
{
    return access->array >= 0 && (work->watched >> (unsigned)access->array & 1U);
}

static bool report_touch(const wf_group *group, const wf_access *access, int lane, int64_t offset)
{
    wf_work *work = group->work;
    if (!is_watched(work, access))
        return true;
    return work->touch(work, &access->site, access->array, wf_thread_number(group, lane), offset / access->element_size,
                       access->kind != WF_ACCESS_LOAD);
}

static bool remember(const wf_group *group, wf_scalar scalar, int lane, number old)
{
    wf_work *work = group->work;
    if (!work->remember || scalar >= WF_SCALAR_F16)
        return true;
    return work->remember(work, wf_thread_number(group, lane), wf_scalar_size(scalar) == 8 ? old.i64 : old.i32);
}

// Runs `action` on `from`, `to` and `lanes[k]` for each scalar of each active lane.
#define EACH_SCALAR(T, vectors, action)                                            \
    for (unsigned rest = group->active; rest; rest &= rest - 1) {                  \
        int64_t k = __builtin_ctz(rest), offset = at.displacement + at.offsets[k]; \
        const T *from = (const T *)(at.source + offset);                           \
        __typeof__(T) *to = (T *)(at.data + offset), *lanes = (T *)(vectors);      \
        for (; k < end; k += step, from++, to++)                                   \
            (action);                                                              \
    }

// Most accesses are loads, stores and sums of whole words that nothing watches. Returns false if this is another.
static bool access_plainly(const wf_group *group, const wf_access *access, wf_address at, const void *values, void *old)
{
    int64_t step = group->lanes, end = step * access->count;
    size_t bytes = wf_scalar_size(access->scalar);
    bool adds = access->kind == WF_ACCESS_ADD && !old;
    if (access->kind == WF_ACCESS_LOAD && bytes == 4)
        EACH_SCALAR(uint32_t, old, lanes[k] = *from)
    else if (access->kind == WF_ACCESS_LOAD && bytes == 8)
        EACH_SCALAR(uint64_t, old, lanes[k] = *from)
    else if (access->kind == WF_ACCESS_STORE && bytes == 4)
        EACH_SCALAR(uint32_t, values, *to = lanes[k])
    else if (access->kind == WF_ACCESS_STORE && bytes == 8)
        EACH_SCALAR(uint64_t, values, *to = lanes[k])
    else if (adds && access->scalar == WF_SCALAR_F32)
        EACH_SCALAR(float, values, *to = *from + lanes[k])
    else if (adds && access->scalar == WF_SCALAR_F64)
        EACH_SCALAR(double, values, *to = *from + lanes[k])
    else
        return false;
    return true;
}

__attribute__((noinline)) static bool access_each(const wf_group *group, const wf_access *access,
                                                  const wf_address *address, const void *values, void *old,
                                                  int64_t *journal)
{
    size_t bytes = wf_scalar_size(access->scalar), wide = bytes == 8 ? 8 : 4;
    bool is_update = access->kind >= WF_ACCESS_ADD, is_atomic = access->kind > WF_ACCESS_ADD || (is_update && old);
    for (int lane = 0; lane < group->lanes; lane++) {
        if (!wf_is_active(group, lane))
            continue;
        int64_t offset = address->displacement + address->offsets[lane];
        if (!report_touch(group, access, lane, offset) ||
            (journal && !wf_keep(group->work, journal, address->data + offset, bytes * (size_t)access->count)))
            return false;
        for (int c = 0; c < access->count; c++, offset += (int64_t)bytes) {
            size_t place = wide * (size_t)(c * group->lanes + lane);
            number value = values ? fetch((const char *)values + place, wide).wide : (number){0};
            value = access_scalar(access, address->data + offset, address->source + offset, value, is_atomic);
            if (old)
                put((char *)old + place, wide, (stored){value});
            if (is_update && old && !remember(group, access->scalar, lane, value))
                return false;
        }
    }
    return true;
}

bool wf_access_lanes(const wf_group *group, const wf_access *access, const wf_address *address, const void *values,
                     void *old, int64_t *journal)
{
    return (!journal && !is_watched(group->work, access) && access_plainly(group, access, *address, values, old)) ||
           access_each(group, access, address, values, old, journal);
}

bool wf_add_sums(wf_work *work, const wf_access *access, char *data, int64_t offset, const double *sums)
{
    wf_group first = {.work = work};
    memcpy(first.thread, work->begin, sizeof first.thread);
    if (!report_touch(&first, access, 0, offset))
        return false;
    size_t bytes = wf_scalar_size(access->scalar);
    char *target = data + offset;
    for (int c = 0; c < access->count; c++, target += bytes) {
        number old = widen(access->scalar, fetch(target, bytes));
        number sum = bytes == 8 ? (number){.f64 = old.f64 + sums[c]} : (number){.f32 = (float)(old.f32 + sums[c])};
        put(target, bytes, narrow(access->scalar, sum));
    }
    return true;
}

void wf_recall(const wf_group *group, const void *positions, void *values)
{
    const wf_work *work = group->work;
    for (int lane = 0; lane < group->lanes; lane++) {
        int64_t *value = (int64_t *)values + lane, position = ((const int64_t *)positions)[lane];
        *value = wf_is_active(group, lane)
                     ? work->remembered[work->remembered_start[wf_thread_number(group, lane)] + position]
                     : 0;
    }
}
