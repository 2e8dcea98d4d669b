// What the fluid's kernels and its program share. The tank is the unit square.
#ifndef SPH_TANK_H
#define SPH_TANK_H

enum { SIDE = 28, PARTICLES = SIDE * SIDE, STEPS = 320 };

// The wind is given at KNOTS x KNOTS places, for each of a few spells of time.
enum { KNOTS = 7, SPELLS = 4 };

#define SPACING 0.012f // of particles at rest
#define REACH 0.03f    // of their forces
#define RING_RADIUS 0.27f

#endif
