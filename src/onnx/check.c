// Looking for damage before anything is built, so that the readers need not.
#include "onnx/schema.h"

typedef struct member {
    uint32_t tag;
    tn_part part;
} member;

// For each message, the fields that have an inside to check.
static const member members[TN_PART_NAME][10] = {
    [TN_PART_MODEL] = {{TN_MODEL_PRODUCER_NAME, TN_PART_NAME},
                       {TN_MODEL_PRODUCER_VERSION, TN_PART_NAME},
                       {TN_MODEL_GRAPH, TN_PART_GRAPH},
                       {TN_MODEL_OPSET, TN_PART_OPSET},
                       {TN_MODEL_METADATA, TN_PART_ENTRY},
                       {TN_MODEL_FUNCTION, TN_PART_FUNCTION}},
    [TN_PART_OPSET] = {{TN_OPSET_DOMAIN, TN_PART_NAME}},
    [TN_PART_FUNCTION] = {{TN_FUNCTION_NAME, TN_PART_NAME},
                          {TN_FUNCTION_INPUT, TN_PART_NAME},
                          {TN_FUNCTION_OUTPUT, TN_PART_NAME},
                          {TN_FUNCTION_NODE, TN_PART_NODE},
                          {TN_FUNCTION_OPSET, TN_PART_OPSET},
                          {TN_FUNCTION_DOMAIN, TN_PART_NAME},
                          {TN_FUNCTION_DEFAULT, TN_PART_ATTRIBUTE},
                          {TN_FUNCTION_VALUE_INFO, TN_PART_INFO},
                          {TN_FUNCTION_OVERLOAD, TN_PART_NAME}},
    [TN_PART_GRAPH] = {{TN_GRAPH_NODE, TN_PART_NODE},
                       {TN_GRAPH_NAME, TN_PART_NAME},
                       {TN_GRAPH_INITIALIZER, TN_PART_TENSOR},
                       {TN_GRAPH_INPUT, TN_PART_INFO},
                       {TN_GRAPH_OUTPUT, TN_PART_INFO},
                       {TN_GRAPH_VALUE_INFO, TN_PART_INFO},
                       {TN_GRAPH_SPARSE_INITIALIZER, TN_PART_SPARSE}},
    [TN_PART_NODE] = {{TN_NODE_INPUT, TN_PART_NAME},
                      {TN_NODE_OUTPUT, TN_PART_NAME},
                      {TN_NODE_NAME, TN_PART_NAME},
                      {TN_NODE_OP, TN_PART_NAME},
                      {TN_NODE_ATTRIBUTE, TN_PART_ATTRIBUTE},
                      {TN_NODE_DOMAIN, TN_PART_NAME},
                      {TN_NODE_OVERLOAD, TN_PART_NAME},
                      {TN_NODE_METADATA, TN_PART_ENTRY}},
    [TN_PART_ATTRIBUTE] = {{TN_ATTRIBUTE_NAME, TN_PART_NAME},
                           {TN_ATTRIBUTE_TENSOR, TN_PART_TENSOR},
                           {TN_ATTRIBUTE_GRAPH, TN_PART_GRAPH},
                           {TN_ATTRIBUTE_FLOATS, TN_PART_NUMBERS},
                           {TN_ATTRIBUTE_INTS, TN_PART_NUMBERS},
                           {TN_ATTRIBUTE_TENSORS, TN_PART_TENSOR},
                           {TN_ATTRIBUTE_GRAPHS, TN_PART_GRAPH},
                           {TN_ATTRIBUTE_REFERENCE, TN_PART_NAME}},
    [TN_PART_TENSOR] = {{TN_TENSOR_DIMS, TN_PART_NUMBERS},
                        {TN_TENSOR_FLOATS, TN_PART_NUMBERS},
                        {TN_TENSOR_INT32S, TN_PART_NUMBERS},
                        {TN_TENSOR_INT64S, TN_PART_NUMBERS},
                        {TN_TENSOR_NAME, TN_PART_NAME},
                        {TN_TENSOR_DOUBLES, TN_PART_NUMBERS},
                        {TN_TENSOR_UINT64S, TN_PART_NUMBERS},
                        {TN_TENSOR_EXTERNAL, TN_PART_ENTRY}},
    [TN_PART_SPARSE] = {{TN_SPARSE_VALUES, TN_PART_TENSOR},
                        {TN_SPARSE_INDICES, TN_PART_TENSOR},
                        {TN_SPARSE_DIMS, TN_PART_NUMBERS}},
    [TN_PART_INFO] = {{TN_INFO_NAME, TN_PART_NAME}, {TN_INFO_TYPE, TN_PART_TYPE}},
    [TN_PART_TYPE] = {{TN_TYPE_TENSOR, TN_PART_TENSOR_TYPE}},
    [TN_PART_TENSOR_TYPE] = {{TN_TYPE_TENSOR_SHAPE, TN_PART_SHAPE}},
    [TN_PART_SHAPE] = {{TN_SHAPE_DIM, TN_PART_DIM}},
    [TN_PART_DIM] = {{TN_SHAPE_DIM_NAME, TN_PART_NAME}},
};

static member member_of(tn_part message, uint32_t tag) {
    for (const member *inside = members[message]; inside->tag; inside++)
        if (tag == TN_PACKED(inside->tag))
            return *inside;
    return (member){tag, TN_PART_OTHER};
}

tn_part tn_part_of(tn_part message, uint32_t tag) {
    return member_of(message, tag).part;
}

static tenon_status damaged(tn_bytes file, const char *at, const char *fault) {
    return tn_fail(TENON_ERROR_FORMAT, "the model is damaged: at byte %td, %s", at - file.data,
                   fault);
}

static bool numbers_are_whole(tn_bytes packed, tn_wire wire) {
    if (wire != TN_VARINT) // Weights: leave their pages untouched.
        return packed.size % (wire == TN_FIXED32 ? 4 : 8) == 0;
    uint64_t value;
    while (packed.size)
        if (tn_take_number(&packed, wire, &value) != TN_TAKEN)
            return false;
    return true;
}

static tenon_status check_message(tn_bytes file, tn_bytes message, tn_part kind, int depth);

// `depth` counts the graphs around the member.
static tenon_status check_member(tn_bytes file, tn_bytes contents, member inside, int depth) {
    if (inside.part == TN_PART_NAME)
        return memchr(contents.data, 0, contents.size)
                   ? damaged(file, contents.data, "a name holds a zero byte")
                   : TENON_OK;
    if (inside.part == TN_PART_NUMBERS)
        return numbers_are_whole(contents, inside.tag & 7)
                   ? TENON_OK
                   : damaged(file, contents.data, "a list of numbers is broken");
    if (inside.part == TN_PART_GRAPH)
        TN_TRY(tn_check_limit(TENON_LIMIT_NESTING, depth++, "levels of subgraphs"));
    return check_message(file, contents, inside.part, depth);
}

static tenon_status check_message(tn_bytes file, tn_bytes message, tn_part kind, int depth) {
    while (message.size) {
        tn_field field;
        if (tn_take_field(&message, &field) != TN_TAKEN)
            return damaged(file, message.data, "a field is malformed");
        member inside = member_of(kind, field.tag);
        if (inside.part != TN_PART_OTHER)
            TN_TRY(check_member(file, field.contents, inside, depth));
    }
    return TENON_OK;
}

// Why bytes whose outer fields end with `result`, or hold no graph, are not a model.
static tenon_status refuse(tn_bytes file, tn_take_result result) {
    const char *foreign = tn_foreign_file_text(file);
    // Protobuf has no magic number, but writers put the format's version first.
    bool starts_well = file.data[0] == TN_MODEL_IR_VERSION;
    if (foreign)
        return tn_fail(TENON_ERROR_FORMAT, "this is not an ONNX model but %s", foreign);
    if (starts_well && result == TN_CUT_SHORT)
        return tn_fail(TENON_ERROR_FORMAT,
                       "the model is truncated: it breaks off after %zu bytes; download or copy "
                       "it again",
                       file.size);
    if (starts_well && result == TN_TAKEN)
        return tn_fail(TENON_ERROR_FORMAT,
                       "it holds no graph, so it is truncated or is not an ONNX model");
    return tn_fail(TENON_ERROR_FORMAT, "this is not an ONNX model");
}

tenon_status tn_onnx_check(tn_bytes file) {
    if (!file.size)
        return tn_fail(TENON_ERROR_FORMAT, "the file is empty");
    tn_bytes rest = file;
    tn_field field;
    tn_take_result result = TN_TAKEN;
    while (rest.size && result == TN_TAKEN)
        result = tn_take_field(&rest, &field);
    size_t graphs = tn_count_fields(file, TN_MODEL_GRAPH);
    if (result == TN_MALFORMED && graphs && file.data[0] == TN_MODEL_IR_VERSION)
        return damaged(file, rest.data, "a field is malformed");
    if (result != TN_TAKEN || !graphs)
        return refuse(file, result);
    if (graphs > 1)
        return tn_fail(TENON_ERROR_FORMAT, "the model is damaged: it holds %zu main graphs",
                       graphs);
    if (!tn_count_fields(file, TN_MODEL_OPSET))
        return tn_fail(TENON_ERROR_FORMAT, "it imports no operator set, so it is truncated or is "
                                           "not an ONNX model");
    return check_message(file, file, TN_PART_MODEL, 0);
}
