// Arrays have no names of their own, so messages borrow those of parameters.
#include "tape/tape.h"

const char *weft_slot_name(const wf_tape *tape, const struct slot *slot, const struct step **user)
{
    const struct step *namer = NULL;
    const char *name = "";
    for (const struct step *step = tape->first_step; step && !(namer && namer->is_launch); step = step->next) {
        for (int k = 0; k < step->operand_count; k++) {
            if (step->operands[k].slot == slot && (!namer || (step->is_launch && !namer->is_launch))) {
                namer = step;
                name = step->operands[k].name;
            }
        }
    }
    if (user)
        *user = namer;
    return name;
}
