// Making one model of PointPillars' usual two: a pillar encoder, and a backbone with its heads.
#ifndef TENON_JOIN_H
#define TENON_JOIN_H

#include <tenon/recipe.h>

TENON_BEGIN_DECLS

// A new model for the task "detect3d": the encoder, a ScatterND of its rows into zeros, and the
// backbone, at the later of their opsets. It shares their weights, and has the backbone's metadata.
//
// The encoder takes features [P,K,F] or [1,P,K,F], and perhaps a mask of the slots that hold a
// point; these become "pillars" and "mask". "cells" is int64 [P,2], each a row and a column. If the
// encoder's P is fixed, "cells" may have fewer rows, and the pillars after those are ignored.
//
// The backbone takes [1,C,H,W]. `recipe` gives H and W if it leaves them open, and may be NULL.
TENON_API tenon_status tenon_model_join_encoder(const tenon_model *backbone,
                                                const tenon_model *encoder,
                                                const tenon_recipe *recipe, tenon_model **joined);

TENON_END_DECLS
#endif
