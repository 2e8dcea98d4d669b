// A row of square panels with titles, each a field in colours or a falling loss.
#ifndef WEFT_EXAMPLES_PLOT_H
#define WEFT_EXAMPLES_PLOT_H

#include "canvas.h"

// NULL if there is no memory.
canvas *plot_create(int panels);

// Shows values[rows][columns], the first row at the top, from dark at `low` to light at `high`.
void plot_field(canvas *c, int panel, const char *title, const float *values, int rows, int columns, float low,
                float high);

// Shows the losses on a logarithmic scale.
void plot_losses(canvas *c, int panel, const float *losses, int count);

// The pixel at fractions of a panel's width and height, from its top left corner.
point plot_point(int panel, float across, float down);

// Saves the picture and destroys it, reports the loss, and returns the program's exit code: success only if the loss
// has fallen tenfold.
int plot_finish(canvas *c, const char *path, float first_loss, float last_loss);

#endif
