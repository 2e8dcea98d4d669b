// Finding, reading and writing single scalars.
#include "array/scalars.h"

#include <string.h>

int64_t weft_scalars_in(wf_dtype dtype)
{
    int64_t count = (int64_t)dtype->rows * dtype->columns;
    for (int m = 0; m < dtype->member_count; m++)
        count += (int64_t)dtype->members[m].count * weft_scalars_in(dtype->members[m].dtype);
    return count;
}

struct spot weft_spot_in_element(wf_dtype dtype, int64_t index)
{
    for (const wf_member *member = dtype->members; !dtype->rows; member++) {
        int64_t each = weft_scalars_in(member->dtype);
        if (index < each * (int64_t)member->count) {
            struct spot spot = weft_spot_in_element(member->dtype, index % each);
            spot.offset += (int64_t)member->offset + index / each * (int64_t)member->dtype->size;
            return spot;
        }
        index -= each * (int64_t)member->count;
    }
    return (struct spot){index * (int64_t)wf_scalar_size(dtype->scalar), dtype->scalar};
}

struct spot weft_spot_in_layout(const struct layout *layout, int64_t index)
{
    int64_t each = larger(weft_scalars_in(layout->dtype), 1), position = index / each;
    struct spot spot = weft_spot_in_element(layout->dtype, index % each);
    spot.offset += layout->offset;
    for (int a = layout->rank - 1; a >= 0; position /= layout->axes[a--].extent)
        spot.offset += axis_offset(layout->axes[a], position % layout->axes[a].extent);
    return spot;
}

double weft_read_real(const char *bytes, struct spot spot)
{
    union {
        _Float16 half;
        float single;
        double real;
    } held;
    switch (spot.scalar) {
    case WF_SCALAR_F16:
        return (double)*(_Float16 *)memcpy(&held, bytes + spot.offset, sizeof held.half);
    case WF_SCALAR_F32:
        return *(float *)memcpy(&held, bytes + spot.offset, sizeof held.single);
    case WF_SCALAR_F64:
        return *(double *)memcpy(&held, bytes + spot.offset, sizeof held.real);
    default:
        return 0;
    }
}

void weft_write_real(char *bytes, struct spot spot, double value)
{
    double stored = 0;
    if (!scalar_is_real(spot.scalar))
        return;
    weft_convert(spot.scalar, &stored, WF_SCALAR_F64, &value);
    memcpy(bytes + spot.offset, &stored, wf_scalar_size(spot.scalar));
}
