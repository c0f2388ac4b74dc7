// The order of running, along which boxes are grouped.
#ifndef TN_VIEW_ORDER_H
#define TN_VIEW_ORDER_H

#include "view/scene.h"

// Fills in each box's `needs`.
tenon_status tn_side_find_needs(tn_side *side);

// Lists the nodes among a graph's children, and sets their `position` and `crossing`. It keeps the
// file's order, but a node that reads only weights moves to its first reader.
tenon_status tn_order_nodes(tn_arena *arena, const tn_boxes *children, tn_boxes *order);

#endif
