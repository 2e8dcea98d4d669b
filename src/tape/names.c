// Arrays have no names of their own, so messages borrow those of parameters.
#include "tape/tape.h"

const struct operand *weft_first_use(const wf_tape *tape, const struct slot *slot, const struct step **user)
{
    const struct operand *use = NULL;
    *user = NULL;
    for (const struct step *step = tape->first_step; step && !(*user && step_is_programs(*user)); step = step->next) {
        for (int k = 0; k < step->operand_count; k++) {
            if (step->operands[k].slot == slot && (!*user || step_is_programs(step) > step_is_programs(*user))) {
                *user = step;
                use = &step->operands[k];
            }
        }
    }
    return use;
}

const char *weft_slot_name(const wf_tape *tape, const struct slot *slot)
{
    const struct step *user;
    const struct operand *use = weft_first_use(tape, slot, &user);
    if (use && step_is_copy(user))
        use = weft_first_use(tape, user->operands[use == user->operands].slot, &user);
    return use ? use->name : "";
}
