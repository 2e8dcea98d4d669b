// Lets a watch, a report or a check look on while a tape runs. A tape with no observer pays one test for each event.
#ifndef WEFT_TAPE_OBSERVER_H
#define WEFT_TAPE_OBSERVER_H

struct step;

enum event {
    // A step runs for a recording or a replay, but not for a recomputation. Its operands have their slots.
    EVENT_BEFORE_RUN,
    EVENT_AFTER_RUN,
    // The seeds are in the slots' gradients. It comes again if the pass starts over.
    EVENT_SEEDED,
    // Once for each step with targets, last first. The step has what it saved, and the slots have their gradients.
    EVENT_BEFORE_ADJOINT,
    EVENT_AFTER_ADJOINT,
    EVENT_PASS_ENDED, // even if it failed
    EVENT_DESTROYING, // the tape is still whole, and the observer may free itself
};

struct observer {
    void (*notice)(struct observer *self, enum event event, const struct step *step); // the step may be NULL
    struct observer *next;
};

static inline void notify(struct observer *observers, enum event event, const struct step *step)
{
    for (struct observer *next; __builtin_expect(observers != 0, 0); observers = next) {
        next = observers->next;
        observers->notice(observers, event, step);
    }
}

#endif
