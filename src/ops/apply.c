// Applying a row of the table to a node: the checks that all operators share, the rule, the kernel.
#include "graph/sequence.h"
#include "ops/rule.h"

// ---- What the row declares

static tenon_status check_arity(const tn_rule *rule) {
    const tn_op *op = rule->op;
    size_t inputs = rule->node->inputs.count, outputs = rule->node->outputs.count;
    if (inputs < (size_t)op->min_inputs)
        return tn_invalid("it needs %d input%s, but has %zu", op->min_inputs,
                          op->min_inputs == 1 ? "" : "s", inputs);
    if (inputs > (size_t)op->max_inputs)
        return tn_invalid("it has %zu inputs, but takes at most %d", inputs, op->max_inputs);
    if (outputs > (size_t)op->max_outputs)
        return tn_invalid("it has %zu outputs, but gives at most %d", outputs, op->max_outputs);
    bool optional = op->max_outputs == TN_VARIADIC || op->flags & TN_OP_OPTIONAL_OUTPUTS;
    if (!outputs || (!optional && !tn_output(rule->node, 0)))
        return tn_invalid("its first output is missing");
    return tn_require_inputs(rule, (size_t)op->min_inputs);
}

// The kind that a row's `attributes` give a name, or 0.
static int declared_kind(const char *declared, const char *name) {
    static const char letters[] = "?fistgFISTG"; // In the order of tn_attribute_kind.
    size_t length = strlen(name);
    for (const char *at = declared; at; at = strchr(at, ' ')) {
        at += *at == ' ';
        if (strncmp(at, name, length) == 0 && at[length] == ':')
            return (int)(strchr(letters, at[length + 1]) - letters);
    }
    return 0;
}

// The getters pass over an attribute of another kind, which would change the result silently.
static tenon_status check_attributes(const tn_rule *rule) {
    static const char *const kinds[] = {"",
                                        "a float",
                                        "an integer",
                                        "a string",
                                        "a tensor",
                                        "a graph",
                                        "a list of floats",
                                        "a list of integers",
                                        "a list of strings",
                                        "a list of tensors",
                                        "a list of graphs"};
    for (size_t i = 0; i < rule->node->attributes.count; i++) {
        const tn_attribute *attribute = &rule->node->attributes.items[i];
        int kind = declared_kind(rule->op->attributes, attribute->name);
        if (kind && kind != (int)attribute->kind)
            return tn_invalid("the attribute '%s' must be %s", attribute->name, kinds[kind]);
    }
    return TENON_OK;
}

static tenon_status check_computable(tenon_dtype dtype, const char *role, size_t index) {
    if (dtype == TENON_DTYPE_UNKNOWN || tenon_dtype_size(dtype))
        return TENON_OK;
    return tn_unsupported("%s %zu has the type %s, which is not supported", role, index,
                          tenon_dtype_name(dtype));
}

// To a rule, no element type means one that is not known yet. But a tensor with none has no
// elements: the loader only keeps such a constant, to save it again.
static tenon_status check_has_elements(const tenon_tensor *tensor, size_t index) {
    if (!tensor || tensor->dtype != TENON_DTYPE_UNKNOWN)
        return TENON_OK;
    return tn_unsupported(
        "input %zu is a sparse tensor that is too large to be made dense, or of a "
        "type that is not supported; store it as a dense one",
        index);
}

static tenon_status check_declared(const tn_rule *rule) {
    TN_TRY(check_arity(rule));
    TN_TRY(check_attributes(rule));
    for (size_t i = 0; i < rule->node->inputs.count; i++)
        TN_TRY(check_has_elements(rule->inputs[i].contents, i));
    for (size_t i = 0; i < rule->node->inputs.count; i++)
        if (!(rule->op->flags & TN_OP_CONTAINERS &&
              tn_dtype_is_container(rule->inputs[i].type.dtype)))
            TN_TRY(check_computable(rule->inputs[i].type.dtype, "input", i));
    if (rule->op->dtypes)
        TN_TRY(tn_check_dtype(rule, 0, rule->op->dtypes));
    return TENON_OK;
}

static tenon_status check_output(const tn_type *type, size_t index) {
    for (int axis = 0; axis < type->rank; axis++)
        if (tn_dim_below(type->dims[axis], 0))
            return tn_invalid("output %zu would have the shape %s", index,
                              tn_type_shape_text(type).text);
    return check_computable(type->dtype, "output", index);
}

// ---- The rule

enum { ORDINARY_ARITY = 32 };

// A rule's arguments. They are on the heap only for a node with unusually many.
typedef struct arguments {
    tn_operand *inputs, few_inputs[ORDINARY_ARITY];
    tn_type *outputs, few_outputs[ORDINARY_ARITY];
} arguments;

static void arguments_free(arguments *a) {
    if (a->inputs != a->few_inputs)
        tn_free(a->inputs);
    if (a->outputs != a->few_outputs)
        tn_free(a->outputs);
}

#define SCOPED_ARGUMENTS __attribute__((cleanup(arguments_free)))

// The caller frees `a`, also after a failure.
static tenon_status arguments_init(arguments *a, const tenon_node *node) {
    size_t inputs = node->inputs.count, outputs = node->outputs.count;
    a->inputs = inputs <= ORDINARY_ARITY ? a->few_inputs : tn_new_raw(tn_operand, inputs);
    a->outputs = outputs <= ORDINARY_ARITY ? a->few_outputs : tn_new_raw(tn_type, outputs);
    TN_TRY_ALLOC(a->inputs && a->outputs);
    for (size_t i = 0; i < outputs; i++)
        a->outputs[i] = tn_type_unknown();
    return TENON_OK;
}

static tenon_status apply_rule(const tn_op *op, const tenon_node *node, arguments *a) {
    tn_rule rule = {node, a->inputs, a->outputs, op};
    TN_TRY(check_declared(&rule));
    TN_TRY(op->infer(&rule));
    for (size_t i = 0; i < node->outputs.count; i++)
        TN_TRY(check_output(&a->outputs[i], i));
    return TENON_OK;
}

static tenon_status apply_rule_to_tensors(const tn_op *op, const tenon_node *node, tn_inputs inputs,
                                          arguments *a) {
    TN_TRY(arguments_init(a, node));
    for (size_t i = 0; i < node->inputs.count; i++) {
        TN_TRY(check_has_elements(inputs[i], i));
        a->inputs[i] = tn_operand_of(inputs[i]);
        bool needed = i < 32 && (op->shape_inputs >> i & 1);
        if (needed && inputs[i] && !a->inputs[i].contents)
            return tn_bad_argument("its shape depends on input %zu, which has no data", i);
    }
    return apply_rule(op, node, a);
}

static tenon_status describe_output(const tenon_node *node, size_t index, const tn_type *type,
                                    tenon_tensor *header) {
    tn_shape shape;
    if (tn_type_shape(type, &shape))
        return tn_tensor_describe(header, type->dtype, &shape);
    if (!tn_output(node, index))
        return tn_tensor_describe(header, TENON_FLOAT32, &(tn_shape){.rank = 1});
    return tn_fail(TENON_ERROR_LIMIT, "the shape of output %zu overflows: %s", index,
                   tn_type_shape_text(type).text);
}

static tenon_status describe_outputs(const tn_op *op, const tenon_node *node, tn_inputs inputs,
                                     tenon_tensor *outputs) {
    SCOPED_ARGUMENTS arguments a;
    TN_TRY(apply_rule_to_tensors(op, node, inputs, &a));
    for (size_t i = 0; i < node->outputs.count; i++)
        TN_TRY(describe_output(node, i, &a.outputs[i], &outputs[i]));
    return TENON_OK;
}

tenon_status tn_op_shapes(const tn_op *op, const tenon_node *node,
                          const tenon_tensor *const *inputs, tenon_tensor *outputs) {
    return tn_within_node(describe_outputs(op, node, inputs, outputs), node);
}

// ---- Symbolic inference

static tn_operand operand_of_value(const tenon_value *value) {
    if (!value || value->constant)
        return tn_operand_of(value ? value->constant : NULL);
    const tenon_node *source = value->producer;
    const tenon_tensor *literal =
        tn_node_is(source, "Constant") ? tenon_node_tensor(source, "value") : NULL;
    return literal ? tn_operand_of(literal) : (tn_operand){.present = true, .type = value->type};
}

static tenon_status arguments_from_values(arguments *a, const tenon_node *node) {
    TN_TRY(arguments_init(a, node));
    for (size_t i = 0; i < node->inputs.count; i++)
        a->inputs[i] = operand_of_value(tn_input(node, i));
    return TENON_OK;
}

static tenon_status infer_outputs(const tn_op *op, tenon_node *node) {
    SCOPED_ARGUMENTS arguments a;
    TN_TRY(arguments_from_values(&a, node));
    TN_TRY(apply_rule(op, node, &a));
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i))
            tn_output(node, i)->type = a.outputs[i];
    return TENON_OK;
}

// A branch may be wrong for the very shapes that keep it from being taken, so that is no error.
static tenon_status infer_subgraph(tenon_graph *graph) {
    TN_EACH_NODE (node, graph) {
        tenon_status status = tn_node_infer(node);
        if (status == TENON_ERROR_MEMORY)
            return status;
        for (size_t i = 0; status != TENON_OK && i < node->outputs.count; i++)
            if (tn_output(node, i))
                tn_output(node, i)->type = tn_type_unknown();
    }
    return TENON_OK;
}

tenon_status tn_node_infer_alone(tenon_node *node) {
    const tn_op *op = tn_op_find(node);
    return op ? tn_within_node(infer_outputs(op, node), node) : TENON_OK;
}

tenon_status tn_node_infer(tenon_node *node) {
    tenon_graph *subgraph;
    tn_node_type_body(node);
    for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++)
        TN_TRY(infer_subgraph(subgraph));
    return tn_node_infer_alone(node);
}

// ---- The expansion

static tenon_status expand(const tn_op *op, tenon_node *node) {
    SCOPED_ARGUMENTS arguments a;
    TN_TRY(arguments_from_values(&a, node));
    tn_rule rule = {node, a.inputs, a.outputs, op};
    TN_TRY(check_declared(&rule));
    // The parts inherit these, so that their errors lead to the node in the file.
    if (!node->origin.composite)
        node->origin.composite = op->name;
    for (size_t i = 0; !*node->name && i < node->outputs.count; i++)
        if (tn_output(node, i))
            node->name = tn_output(node, i)->name;
    return op->expand(&(tn_builder){node, "expand", TN_NEWEST_OPSET}, &rule);
}

tenon_status tn_node_expand(const tn_op *op, tenon_node *node) {
    return tn_within_node(expand(op, node), node);
}

// ---- The kernel

static tenon_status run_kernel(const tn_op *op, tn_call call) {
    bool has_work = op->flags & TN_OP_DYNAMIC;
    for (size_t i = 0; i < call.node->outputs.count; i++)
        has_work |= call.outputs[i] && call.outputs[i]->count;
    call.op = op;
    return has_work ? op->run(&call) : TENON_OK;
}

tenon_status tn_op_run(const tn_op *op, const tn_call *call) {
    return tn_within_node(run_kernel(op, *call), call->node);
}

static tenon_status make_outputs(const tn_op *op, const tn_call *call) {
    SCOPED_ARGUMENTS arguments a;
    TN_TRY(apply_rule_to_tensors(op, call->node, call->inputs, &a));
    for (size_t i = 0; !(op->flags & TN_OP_DYNAMIC) && i < call->node->outputs.count; i++) {
        tenon_tensor header;
        TN_TRY(describe_output(call->node, i, &a.outputs[i], &header));
        if (tn_output(call->node, i))
            TN_TRY(tn_tensor_create(header.dtype, &header.shape, &call->outputs[i]));
    }
    return TENON_OK;
}

static tenon_status run_on_aligned_inputs(const tn_op *op, tn_call call) {
    size_t count = call.node->inputs.count;
    tn_inputs given = call.inputs;
    TN_SCOPED tenon_tensor **aligned = tn_new(tenon_tensor *, count);
    TN_TRY_ALLOC(aligned);
    tenon_status status = TENON_OK;
    for (size_t i = 0; i < count && status == TENON_OK; i++) {
        const tenon_tensor *input = given[i];
        aligned[i] = (tenon_tensor *)input;
        if (input && (uintptr_t)input->data % tn_max((int64_t)tenon_dtype_size(input->dtype), 1))
            status = tn_tensor_from(input->dtype, &input->shape, input->data, &aligned[i]);
    }
    call.inputs = (tn_inputs)aligned;
    if (status == TENON_OK)
        status = run_kernel(op, call);
    for (size_t i = 0; i < count; i++)
        if (aligned[i] != given[i])
            tenon_tensor_free(aligned[i]);
    return status;
}

tenon_status tn_op_evaluate(const tn_op *op, const tn_call *call) {
    const tenon_node *node = call->node;
    for (size_t i = 0; i < node->outputs.count; i++)
        call->outputs[i] = NULL;
    tenon_status status = make_outputs(op, call);
    if (status == TENON_OK)
        status = run_on_aligned_inputs(op, *call);
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (status != TENON_OK || !tn_output(node, i)) {
            tenon_tensor_free(call->outputs[i]);
            call->outputs[i] = NULL;
        }
    }
    return tn_within_node(status, node);
}

double tn_op_flops(const tenon_node *node, const tenon_tensor *const *inputs,
                   const tenon_tensor *output) {
    const tn_op *op = tn_op_find(node);
    return op && op->flops && output ? op->flops(node, inputs, output) : 0;
}
