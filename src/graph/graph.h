// Models, graphs, nodes and values from the inside.
//
// Read the fields freely. Change the links between them only through the functions here and in
// <tenon/graph.h>, which keep producers, uses and names in step. Everything lives in the model's
// arena, except tensors, which are counted.
#ifndef TN_GRAPH_GRAPH_H
#define TN_GRAPH_GRAPH_H

#include <tenon/graph.h>

#include "base/array.h"
#include "base/map.h"
#include "graph/dim.h"

// Counted bytes in the model's arena. A field named `extra` holds the parts of the file's message
// that the graph has no place for, still encoded, so that saving loses nothing.
typedef struct tn_bytes {
    const char *data;
    size_t size;
} tn_bytes;

// One input of one node, linked into the list of its value's uses.
typedef struct tn_use {
    tenon_node *node;
    size_t index;
    struct tn_use *previous, *next;
} tn_use;

struct tenon_value {
    const char *name;
    size_t id;            // Its index in the model's `values`, for side tables.
    tenon_graph *graph;   // The graph that defines it.
    tenon_node *producer; // NULL for inputs and constants.
    tenon_tensor *constant;
    bool is_input;
    tn_type type;
    tn_use *uses;
    size_t use_count;
    tn_bytes info_extra, constant_extra;
    tn_bytes sparse; // The file's sparse form of `constant`, until that is replaced.
};

// The numbers are those of ONNX's AttributeProto. Other kinds keep their contents in `extra`.
typedef enum tn_attribute_kind {
    TN_FLOAT = 1,
    TN_INT = 2,
    TN_STRING = 3,
    TN_TENSOR = 4,
    TN_GRAPH = 5,
    TN_FLOATS = 6,
    TN_INTS = 7,
    TN_STRINGS = 8,
    TN_TENSORS = 9,
    TN_GRAPHS = 10,
} tn_attribute_kind;

typedef struct tn_attribute_tensor {
    const tenon_tensor *tensor;
    tn_bytes extra;
} tn_attribute_tensor;

typedef struct tn_attribute {
    const char *name;
    tn_attribute_kind kind;
    size_t count; // 1 for the singular kinds, and 0 for a reference.
    union {
        const void *items;
        const float *floats;
        const int64_t *ints;
        const tn_bytes *strings; // Each is followed by a zero byte.
        const tn_attribute_tensor *tensors;
        tenon_graph *const *graphs;
    };
    const char *reference; // In a function's body: the caller's attribute that gives the value.
    tn_bytes extra;
} tn_attribute;

static inline bool tn_attribute_holds_graphs(const tn_attribute *attribute) {
    return attribute->kind == TN_GRAPH || attribute->kind == TN_GRAPHS;
}

// The names of the file's nodes that a node stands for, its PyTorch module, and the pass that last
// changed it. The strings are NULL where they are not known; the outermost module is "".
typedef struct tn_origin {
    TN_ARRAY(const char *) sources;
    const char *module, *pass;
    const char *composite; // The operator that it is a part of, if that was expanded. A literal.
    uint64_t serial;       // Shared with its copies in clones, and with no other node.
    // The model's `editor` when the node was made or last altered, and when it lost its last
    // reader.
    const char *editor, *orphaned_by;
} tn_origin;

// A node that an edit took out, in a list that leads back to the first.
typedef struct tn_removal {
    uint64_t serial;
    const char *editor;
    const struct tn_removal *earlier;
} tn_removal;

struct tenon_node {
    const char *name, *op, *domain, *overload; // "" where absent.
    int64_t opset; // The version of its domain that gives it its meaning.
    size_t id;     // Below the model's `node_serial`, for side tables.
    tenon_graph *graph;
    tenon_node *previous, *next;
    bool removed;
    TN_ARRAY(tenon_value *) inputs, outputs; // NULL for an omitted one.
    TN_ARRAY(tn_use *) input_uses;
    TN_ARRAY(tn_attribute) attributes;
    tn_origin origin;
    tn_removal removal; // Here, so that removing cannot fail.
    tn_bytes extra;
};

struct tenon_graph {
    const char *name;
    tenon_model *model;
    tenon_node *owner; // The node that has it as an attribute; NULL for a main or function graph.
    int depth;
    tenon_node *first, *last;
    size_t node_count;
    TN_ARRAY(tenon_value *) inputs;    // Old files list their constants here too.
    TN_ARRAY(tenon_value *) constants; // In the file's order. Skip those whose `constant` is NULL.
    // A node outside the list, whose inputs are the graph's outputs, so that being an output is a
    // use like any other.
    tenon_node *sink;
    tn_map values;
    tn_bytes extra;
};

typedef struct tn_opset {
    const char *domain;
    int64_t version;
    tn_bytes extra;
} tn_opset;

typedef TN_ARRAY(tn_opset) tn_opsets;

typedef struct tn_function {
    const char *name, *domain, *overload;
    tn_opsets opsets;
    tenon_graph *body; // The default values of its attributes are the attributes of body->sink.
    tn_bytes extra;
} tn_function;

typedef struct tn_metadata {
    const char *key, *value;
    tn_bytes extra;
} tn_metadata;

struct tenon_model {
    tn_arena arena;
    tn_symbols *symbols;
    tenon_graph *graph;
    int64_t ir_version;
    const char *producer_name, *producer_version; // NULL where absent.
    tn_opsets opsets;
    TN_ARRAY(tn_function) functions;
    const tn_function **functions_by_name; // See tn_index_functions.
    TN_ARRAY(const char *) data_files;
    TN_ARRAY(tn_metadata) metadata;
    tn_bytes extra;
    TN_ARRAY(tenon_value *) values;             // All that were ever made, by id.
    TN_ARRAY(tenon_tensor *) attribute_tensors; // The references that attributes hold.
    tn_map value_names; // Of every graph, so that fresh names shadow nothing.
    size_t node_count;  // In all its graphs, without the sinks and the nodes that were removed.
    size_t node_serial, name_serial;
    size_t link_changes;     // Counts the inputs that have been connected or disconnected.
    const char *editor;      // The pass or rule that is at work in a public edit; else NULL.
    const char *port_editor; // The pass that last changed the inputs or outputs. A literal.
    const tn_removal *removals;
};

// A node may be removed during the loop: it keeps its `next`.
#define TN_EACH_NODE(node, graph)                                                                  \
    for (tenon_node *node = (graph)->first; node; node = tenon_node_next(node))
#define TN_EACH_USE(use, value) for (const tn_use *use = (value)->uses; use; use = use->next)

// ---- Making things. Strings are copied.

// A model with an empty graph and no operator sets.
tenon_status tn_model_create(tenon_model **model);

// Lets calls find the functions, once all have been added. Two with one name are an error.
tenon_status tn_index_functions(tenon_model *model);

tenon_status tn_model_add_data_file(tenon_model *model, const char *path);

// A graph for a function (`owner` is NULL), or for an attribute that `owner` is about to get.
tenon_status tn_graph_create(tenon_model *model, tenon_node *owner, tenon_graph **graph);

// A value with no source yet. A name that the graph already has is an error.
tenon_status tn_value_create(tenon_graph *graph, const char *name, tenon_value **value);

// The same, named `hint` or, if any graph of the model has that, `hint` and a number.
tenon_status tn_value_create_fresh(tenon_graph *graph, const char *hint, tenon_value **value);

// Refuses a caller's name that this graph, one around it or one inside it has: in a file, one of
// the two values would be read as the other.
tenon_status tn_check_new_name(tenon_graph *graph, const char *name);

enum { TN_IR_WITH_UNLISTED_CONSTANTS = 4 }; // Before it, each constant was listed as an input too.

// Old files must list every constant as an input, which in newer ones keeps runtimes from treating
// it as a constant. This drops the listings, and raises the IR version to one that allows that.
void tn_unlist_constants(tenon_model *model);

// These give a value its source. `tensor` is retained; it may also replace an earlier constant.
tenon_status tn_value_make_input(tenon_value *value);
tenon_status tn_value_make_constant(tenon_value *value, const tenon_tensor *tensor);
tenon_status tn_node_add_output(tenon_node *node, tenon_value *value);

// A node with no inputs or outputs, placed before `before`, or last if that is NULL. Its opset is
// the model's for the domain.
tenon_status tn_node_create(tenon_graph *graph, tenon_node *before, const char *domain,
                            const char *op, const char *name, tenon_node **node);

tenon_status tn_node_add_input(tenon_node *node, tenon_value *value);

// Adds or replaces an attribute. Its name, items and strings are copied and its tensors retained;
// `extra` must already be in the model's arena.
tenon_status tn_node_set_attribute(tenon_node *node, const tn_attribute *attribute);
const tn_attribute *tn_node_attribute(const tenon_node *node, const char *name);

// ---- Editing

// Drops the inputs from `count` on.
void tn_node_truncate_inputs(tenon_node *node, size_t count);

// Takes a node out whatever reads it. Its outputs are left with no source, to be given a new one.
void tn_node_detach(tenon_node *node);

// Stops a subgraph that is being dropped from counting as a reader of outer values.
void tn_subgraph_disconnect(tenon_graph *graph);

// Makes `value`, which has no source, output `index` of `node`. The old output is left without one.
void tn_node_set_output(tenon_node *node, size_t index, tenon_value *value);

// Lets go of a constant that nothing reads.
void tn_value_drop_constant(tenon_value *value);

// Records that `node` now also stands for `absorbed`, by the work of `pass` (a string literal).
tenon_status tn_node_absorb(tenon_node *node, const tenon_node *absorbed, const char *pass);

// Records that the model's editor, if there is one, has altered `node`.
static inline void tn_node_touch(tenon_node *node) {
    if (node->graph->model->editor)
        node->origin.editor = node->graph->model->editor;
}

// Copies a function's body in before `call`, which it replaces. Attribute references are resolved.
tenon_status tn_node_inline(tenon_node *call, const tn_function *function);

// ---- Asking

static inline tenon_value *tn_input(const tenon_node *node, size_t index) {
    return index < node->inputs.count ? node->inputs.items[index] : NULL;
}

static inline tenon_value *tn_output(const tenon_node *node, size_t index) {
    return index < node->outputs.count ? node->outputs.items[index] : NULL;
}

// The contents of an input that is a constant; else NULL.
static inline const tenon_tensor *tn_constant_input(const tenon_node *node, size_t index) {
    return tn_input(node, index) ? tn_input(node, index)->constant : NULL;
}

// Whether `node`, which may be NULL, is this standard operator.
static inline bool tn_node_is(const tenon_node *node, const char *op) {
    return node && !*node->domain && tn_equal(node->op, op);
}

bool tn_value_is_output(const tenon_value *value);

// The node that reads `value`, if it is read just once, in its own graph, and is not an output.
tenon_node *tn_value_sole_reader(const tenon_value *value);

// The version that a list gives a domain, or 0.
int64_t tn_opsets_find(const tn_opsets *opsets, const char *domain);

// The local function that a node calls, or NULL.
const tn_function *tn_node_function(const tenon_node *node);

// A node's subgraphs in order; NULL after the last.
tenon_graph *tn_node_subgraph_at(const tenon_node *node, size_t index);

// Visits what a node reads: its inputs, then what its subgraphs read from outside themselves. A
// value can come more than once. Stops at the first failure.
typedef tenon_status tn_value_visitor(void *context, tenon_value *value);
tenon_status tn_node_visit_reads(const tenon_node *node, tn_value_visitor *visit, void *context);

// Visits `graph`, and then the subgraphs of the nodes that it has afterwards, and so on.
typedef tenon_status tn_graph_visitor(void *context, tenon_graph *graph);
tenon_status tn_graph_visit(tenon_graph *graph, tn_graph_visitor *visit, void *context);

// "node '/head/Concat_3' (Concat)"; one without a name is known by its first output.
tn_phrase tn_node_text(const tenon_node *node);

// Evaluates to `call`'s status, and names the node if it failed.
#define tn_within_node(call, node) tn_within(call, "%s", tn_node_text(node).text)

#endif
