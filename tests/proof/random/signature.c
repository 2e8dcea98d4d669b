// The parameters of a random kernel.
#include "kernel.h"

int find_role(const kernel *self, role role)
{
    for (int k = 0; k < self->parameter_count; k++)
        if (self->parameters[k].role == role)
            return k;
    return -1;
}

static void add_table(kernel *self, role role, element type, base by, int stride)
{
    if (find_role(self, role) < 0)
        self->parameters[self->parameter_count++] = (parameter){role, type, 1, {{by, stride, 0, false}}, true, false};
}

static element random_element(uint64_t *seed, const kernel *self, role role, precision precision)
{
    element type = {KIND_SCALAR, self->is_double};
    if ((self->features & VECTORS) && chance(seed, 50))
        type.kind = ONE_OF(seed, KIND_VEC2, KIND_VEC3, KIND_VEC3);
    else if ((self->features & MATRICES) && role <= ROLE_ADD && chance(seed, 50))
        type.kind = KIND_MAT22;
    else if (precision == PRECISION_MIXED)
        type.is_double = chance(seed, 50);
    return type;
}

// Between them, the axes of each tell all threads apart.
static const base layouts[2][8][2] = {
    {{BY_I}, {BY_I}, {BY_I}, {BY_I}, {BY_REVERSED}, {BY_ORDER}, {BY_ROW, BY_I}, {BY_I, BY_ROW}},
    {{BY_I, BY_J}, {BY_I, BY_J}, {BY_I, BY_J}, {BY_I, BY_J}, {BY_J, BY_I}, {BY_THREAD}, {BY_THREAD}, {BY_ORDER}},
};

static void add_array(uint64_t *seed, kernel *self, role role, precision precision)
{
    parameter array = {.role = role, .element = random_element(seed, self, role, precision)};
    const base *layout = layouts[self->grid_rank - 1][below(seed, COUNT(layouts[0]))];
    array.rank = layout[1] != BY_NOTHING || chance(seed, 15) ? 2 : 1;
    array.is_regular = chance(seed, 55);
    array.is_compound = chance(seed, 30);
    bool is_plain = chance(seed, role == ROLE_WRITE ? 60 : 30);
    for (int a = 0; a < array.rank; a++) {
        axis_plan *axis = &array.axes[a];
        axis->base = role != ROLE_WRITE && chance(seed, 15) ? BY_NOTHING : layout[a];
        axis->stride = axis->base == BY_NOTHING ? 1 + below(seed, 4) : is_plain ? 1 : ONE_OF(seed, 1, 1, 1, 2, 3);
        axis->halo = is_plain ? 0 : ONE_OF(seed, 0, 1, 2, 4);
        axis->is_fixed = axis->base == BY_NOTHING && chance(seed, 60);
    }
    self->parameters[self->parameter_count++] = array;
    if (array.axes[0].base == BY_ORDER)
        add_table(self, ROLE_ORDER, (element){KIND_INT, false}, BY_THREAD, 1);
}

kernel random_kernel(uint64_t *seed, int number, precision precision)
{
    kernel self = {.number = number, .grid_rank = chance(seed, 30) ? 2 : 1};
    self.is_double = precision == PRECISION_MIXED ? chance(seed, 50) : precision == PRECISION_DOUBLE;
    for (unsigned feature = 1; feature < FEATURES_END; feature *= 2)
        self.features |= chance(seed, feature == MATRICES || feature == CALLS ? 25
                                      : feature <= POINTERS                   ? 40
                                                                              : 60)
                             ? feature
                             : 0;
    for (int count = ONE_OF(seed, 1, 1, 2, 2, 3); count > 0; count--)
        add_array(seed, &self, ROLE_READ, precision);
    for (int count = ONE_OF(seed, 1, 1, 2); count > 0; count--)
        add_array(seed, &self,
                  ONE_OF(seed, ROLE_WRITE, ROLE_WRITE, ROLE_WRITE, ROLE_WRITE, ROLE_WRITE, ROLE_ADD, ROLE_ADD, ROLE_ADD,
                         ROLE_MIN, ROLE_MAX),
                  precision);
    const element integer = {KIND_INT, false};
    if (chance(seed, 50))
        add_table(&self, ROLE_NUMBERS, integer, BY_THREAD, 1);
    self.takes_slots = chance(seed, 10);
    if (self.takes_slots) {
        add_table(&self, ROLE_COUNTER, integer, BY_NOTHING, 1);
        add_table(&self, ROLE_SLOTS, integer, BY_THREAD, 2);
        add_table(&self, ROLE_PACKED, (element){KIND_SCALAR, self.is_double}, BY_THREAD, 2);
        self.parameters[self.parameter_count - 1].is_compound = chance(seed, 50);
    }
    return self;
}
