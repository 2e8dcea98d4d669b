// Runs a step that is no launch, from what its type says that it computes.
#include "check/reference.h"
#include "tape/calculator.h"

#include <math.h>

struct machine {
    struct calculator calculator;
    struct arithmetic *arithmetic;
    const struct step *step;
    struct image *const *images;
    struct number stack[CALCULATOR_DEPTH + 1], *free;
};

static const struct layout *layout_of(const struct calculator *self, int operand)
{
    return &((const struct machine *)self)->step->operands[operand].array->layout;
}

static int64_t length(struct calculator *self, int operand)
{
    return layout_scalars(layout_of(self, operand));
}

static void read_scalar(struct calculator *self, int operand, int64_t scalar)
{
    struct machine *machine = (struct machine *)self;
    struct spot spot = weft_spot_in_layout(layout_of(self, operand), scalar);
    weft_image_read(machine->images[operand], spot.offset, spot.scalar, machine->free++);
}

static void constant(struct calculator *self, double number)
{
    struct number *pushed = ((struct machine *)self)->free++;
    if (number == trunc(number) && fabs(number) < 0x1p63)
        weft_number_load(pushed, WF_SCALAR_I64, &(int64_t){(int64_t)number});
    else
        weft_number_load(pushed, WF_SCALAR_F64, &number);
}

// Returns the number if it has that type, and else the free place on the stack, which then holds it converted.
static struct number *converted(struct machine *machine, struct number *number, wf_scalar type)
{
    if (number->type == type)
        return number;
    weft_number_start(machine->free, type);
    weft_number_apply(machine->arithmetic, OP_CONVERT, machine->free, (const struct number *[]){number});
    return machine->free;
}

static void combine(struct calculator *self, enum combination combination)
{
    static const primitive_id operations[] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX};
    struct machine *machine = (struct machine *)self;
    struct number *first = machine->free - 2, *second = machine->free - 1;
    wf_scalar type = (wf_scalar)larger(larger(first->type, second->type), WF_SCALAR_I64);
    if (first->type != type)
        weft_number_copy(first, converted(machine, first, type));
    second = converted(machine, second, type);
    if (combination >= COMBINE_MIN)
        weft_number_compete(machine->arithmetic, operations[combination], first, second, -1);
    else
        weft_number_apply(machine->arithmetic, operations[combination], first,
                          (const struct number *[]){first, second});
    machine->free--;
}

static void write_scalar(struct calculator *self, int operand, int64_t scalar, bool keeps)
{
    struct machine *machine = (struct machine *)self;
    struct spot spot = weft_spot_in_layout(layout_of(self, operand), scalar);
    struct number *top = machine->free - 1;
    if (ir_is_real(top->type) != ir_is_real(spot.scalar))
        top = converted(machine, top, spot.scalar);
    weft_image_write(machine->images[operand], machine->arithmetic, spot.offset, spot.scalar, top);
    machine->free -= !keeps;
}

static void put(struct calculator *self, int operand, int64_t element, const char *bytes)
{
    wf_dtype dtype = layout_of(self, operand)->dtype;
    for (int64_t k = 0, count = weft_scalars_in(dtype); k < count; k++) {
        struct spot spot = weft_spot_in_element(dtype, k);
        weft_number_load(((struct machine *)self)->free++, spot.scalar,
                         bytes ? bytes + spot.offset : (const char *)&(uint64_t){0});
        write_scalar(self, operand, element * count + k, false);
    }
}

static void drop(struct calculator *self)
{
    ((struct machine *)self)->free--;
}

static bool is_real(struct calculator *self, int operand, int64_t scalar)
{
    return ir_is_real(weft_spot_in_layout(layout_of(self, operand), scalar).scalar);
}

void weft_calculate(struct reference *reference, const struct step *step, struct image *const *images)
{
    struct machine machine = {.calculator = {length, read_scalar, constant, combine, write_scalar, put, drop, is_real},
                              .arithmetic = &reference->arithmetic,
                              .step = step,
                              .images = images};
    machine.free = machine.stack;
    for (int k = 0; k <= CALCULATOR_DEPTH; k++)
        weft_number_start(&machine.stack[k], WF_SCALAR_F64);
    step->type->define(step, &machine.calculator);
}
