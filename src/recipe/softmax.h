// Whether a classifier's outputs are probabilities already.
#ifndef TN_RECIPE_SOFTMAX_H
#define TN_RECIPE_SOFTMAX_H

#include "graph/graph.h"

// The attribute by which a node that stands for a whole compiled graph says so.
#define TN_SOFTMAX_MARK "ends_in_softmax"

// Of the first output. The graph may have cycles.
bool tn_ends_in_softmax(const tenon_graph *graph);

#endif
