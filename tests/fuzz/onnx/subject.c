#include "subject.h"

#include "onnx/listing.h"
#include "passes/search.h"

// Honest work grows with the square of a tensor's size, and with the trips to the power of the
// nesting. These keep it within a few seconds.
static void tighten_limits(void) {
    fuzz_assert_ok(tenon_limit_set(TENON_LIMIT_TENSOR_BYTES, 32 << 10));
    fuzz_assert_ok(tenon_limit_set(TENON_LIMIT_LOOP_TRIPS, 8));
    fuzz_assert_ok(tenon_limit_set(TENON_LIMIT_NESTING, 3));
}

static tenon_tensor *take_contents(tenon_value *input) {
    tenon_tensor *contents = input->constant;
    input->constant = NULL;
    input->sparse = (tn_bytes){0};
    fuzz_assert_ok(tn_tensor_align(&contents));
    tn_type listed;
    fuzz_assert_ok(tn_listed_type(input, &listed));
    if (listed.dtype == contents->dtype && tn_type_allows(&listed, &contents->shape))
        input->type = listed;
    return contents;
}

// Integers are small, since many are indices. NULL if the type cannot be fed.
static tenon_tensor *make_up(const tn_type *type, int64_t dynamic_length) {
    tn_shape shape = {type->rank == TN_UNKNOWN_RANK ? 2 : type->rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        bool fixed = axis < type->rank && tn_dim_is_number(type->dims[axis]);
        shape.dims[axis] = fixed ? type->dims[axis].size : dynamic_length;
    }
    tenon_tensor *tensor;
    if (tn_tensor_create(type->dtype, &shape, &tensor) != TENON_OK)
        return NULL;
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tn_dtype_is_float(tensor->dtype))
            tn_tensor_set_real(tensor, i, (double)(i * 37 % 23 - 9) / 8);
        else
            tn_tensor_set_int(tensor, i, (i + 1) % 2);
    }
    return tensor;
}

bool subject_open(subject *s, const uint8_t *data, size_t size) {
    *s = (subject){0};
    tighten_limits();
    if (!fuzz_try(tenon_model_parse(data, size, NULL, &s->model)))
        return false;
    const tenon_graph *graph = s->model->graph;
    if (graph->inputs.count > MOST_PORTS || tenon_graph_output_count(graph) > MOST_PORTS)
        return false;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tenon_value *input = graph->inputs.items[i];
        tenon_tensor *tensor = input->constant ? take_contents(input) : make_up(&input->type, 2);
        if (!tensor)
            return false;
        s->feeds[s->feed_count++] = (tenon_feed){input->name, tensor};
    }
    return true;
}

void subject_close(subject *s) {
    for (size_t i = 0; i < s->feed_count; i++)
        tenon_tensor_free((tenon_tensor *)s->feeds[i].tensor);
    tenon_model_free(s->model);
}

bool subject_resize(subject *s) {
    bool resized = false;
    for (size_t i = 0; i < s->feed_count; i++) {
        const tn_type *type = &tenon_graph_input(s->model->graph, i)->type;
        tenon_tensor *other = tn_type_shape(type, &(tn_shape){0}) ? NULL : make_up(type, 7);
        if (!other)
            continue;
        tenon_tensor_free((tenon_tensor *)s->feeds[i].tensor);
        s->feeds[i].tensor = other;
        resized = true;
    }
    return resized;
}

tenon_session *subject_session(const tenon_model *model, const char *backend) {
    tenon_session_options options;
    tenon_session_options_init(&options, sizeof options);
    options.backend = backend;
    options.threads = 1; // So that a finding can be replayed.
    tenon_session *session;
    return fuzz_try(tenon_session_create(model, &options, &session)) ? session : NULL;
}

bool subject_run(const subject *s, tenon_session *session, results *found) {
    return session &&
           fuzz_try(tenon_session_run(session, s->feeds, s->feed_count, found->items, NULL));
}

void results_free(results *found) {
    for (size_t i = 0; i < MOST_PORTS; i++)
        tenon_tensor_free(found->items[i]);
}

static bool is_loop(const tenon_node *node) {
    return tn_equal(node->op, "Loop") || tn_equal(node->op, "Scan");
}

void results_check_alike(const subject *s, const results *a, const results *b) {
    bool loops = tn_find_nodes(s->model->graph, is_loop).count > 0;
    for (size_t i = 0; i < MOST_PORTS && a->items[i]; i++) {
        fuzz_assert(b->items[i]);
        // A body that makes no trip is not checked, so its empty result has no right type if its
        // nodes and its declarations contradict each other.
        if (loops && !a->items[i]->bytes && !b->items[i]->bytes)
            continue;
        fuzz_assert(a->items[i]->dtype == b->items[i]->dtype);
        fuzz_assert(a->items[i]->shape.rank == b->items[i]->shape.rank);
    }
}
