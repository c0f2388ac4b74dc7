// The values of a recipe for 3-D detection that only make sense together.
#ifndef TN_RECIPE_DETECT3D_H
#define TN_RECIPE_DETECT3D_H

#include "recipe/settings.h"
#include "vision/pillars.h"

// Whether they are all there, and agree.
tenon_status tn_detect3d_check_settings(const tn_detect3d_settings *settings);

// Of settings that have passed that check, this cannot fail.
tenon_status tn_detect3d_grid(const tn_detect3d_settings *settings, tn_pillar_grid *grid);

#endif
