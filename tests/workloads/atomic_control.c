// Shows that no_atomics.sh notices an atomic instruction.
#include <stdatomic.h>

_Atomic float total;

void add_to_total(float value)
{
    float old = total;
    while (!atomic_compare_exchange_weak(&total, &old, old + value)) {
    }
}
