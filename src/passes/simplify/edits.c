#include "passes/simplify/simplify.h"

// Has whatever reads `output` read `value`, and says whether it could.
static tenon_status forward(tenon_value *output, tenon_value *value, bool *done) {
    *done = true;
    if (!tn_value_is_output(output))
        return tenon_value_replace(output, value);
    tenon_node *producer = value->producer;
    *done = producer && value->graph == output->graph && !tn_value_is_output(value);
    if (!*done)
        return TENON_OK;
    for (size_t i = 0; i < output->producer->outputs.count; i++)
        if (tn_output(output->producer, i) == output) {
            tn_node_set_output(output->producer, i, NULL);
            break;
        }
    for (size_t i = 0; i < producer->outputs.count; i++)
        if (tn_output(producer, i) == value)
            tn_node_set_output(producer, i, output);
    return tenon_value_replace(value, output);
}

tenon_status tn_bypass(tenon_node *node, tenon_value *value) {
    for (size_t i = 1; i < node->outputs.count; i++)
        if (tn_output(node, i) && tn_output(node, i)->use_count)
            return TENON_OK;
    bool done;
    TN_TRY(forward(tn_output(node, 0), value, &done));
    return done ? tenon_node_remove(node) : TENON_OK;
}

tenon_node *tn_sole_source(const tenon_node *node, size_t index, const char *op) {
    const tenon_value *input = tn_input(node, index);
    return input && tn_node_is(input->producer, op) && tn_value_sole_reader(input) ? input->producer
                                                                                   : NULL;
}

bool tn_same_shape(const tn_type *a, const tn_type *b) {
    bool same = a->rank == b->rank && a->rank != TN_UNKNOWN_RANK;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = tn_dim_equal(a->dims[axis], b->dims[axis]);
    return same;
}
