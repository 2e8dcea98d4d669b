// The cloth and the table, for the kernels, the program and the picture. Lengths are in metres, and y is up.
#ifndef CLOTH_THROW_ROOM_H
#define CLOTH_THROW_ROOM_H

#define SIDE 24 // particles along an edge of the cloth
#define CLOTH_WIDTH 1.2f

#define TABLE_X 2.6f
#define TABLE_Z 0.0f
#define TABLE_HEIGHT 0.7f
#define TABLE_RADIUS 0.5f
#define TABLE_THICKNESS 0.08f

#endif
