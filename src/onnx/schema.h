// The fields of ONNX's messages that Tenon reads. All others are kept as they are.
#ifndef TN_ONNX_SCHEMA_H
#define TN_ONNX_SCHEMA_H

#include "onnx/wire.h"

enum {
    // ModelProto
    TN_MODEL_IR_VERSION = TN_TAG(1, TN_VARINT),
    TN_MODEL_PRODUCER_NAME = TN_TAG(2, TN_COUNTED),
    TN_MODEL_PRODUCER_VERSION = TN_TAG(3, TN_COUNTED),
    TN_MODEL_GRAPH = TN_TAG(7, TN_COUNTED),
    TN_MODEL_OPSET = TN_TAG(8, TN_COUNTED),
    TN_MODEL_METADATA = TN_TAG(14, TN_COUNTED),
    TN_MODEL_FUNCTION = TN_TAG(25, TN_COUNTED),

    // OperatorSetIdProto
    TN_OPSET_DOMAIN = TN_TAG(1, TN_COUNTED),
    TN_OPSET_VERSION = TN_TAG(2, TN_VARINT),

    // StringStringEntryProto
    TN_ENTRY_KEY = TN_TAG(1, TN_COUNTED),
    TN_ENTRY_VALUE = TN_TAG(2, TN_COUNTED),

    // FunctionProto
    TN_FUNCTION_NAME = TN_TAG(1, TN_COUNTED),
    TN_FUNCTION_INPUT = TN_TAG(4, TN_COUNTED),
    TN_FUNCTION_OUTPUT = TN_TAG(5, TN_COUNTED),
    TN_FUNCTION_NODE = TN_TAG(7, TN_COUNTED),
    TN_FUNCTION_OPSET = TN_TAG(9, TN_COUNTED),
    TN_FUNCTION_DOMAIN = TN_TAG(10, TN_COUNTED),
    TN_FUNCTION_DEFAULT = TN_TAG(11, TN_COUNTED),
    TN_FUNCTION_VALUE_INFO = TN_TAG(12, TN_COUNTED),
    TN_FUNCTION_OVERLOAD = TN_TAG(13, TN_COUNTED),

    // GraphProto
    TN_GRAPH_NODE = TN_TAG(1, TN_COUNTED),
    TN_GRAPH_NAME = TN_TAG(2, TN_COUNTED),
    TN_GRAPH_INITIALIZER = TN_TAG(5, TN_COUNTED),
    TN_GRAPH_INPUT = TN_TAG(11, TN_COUNTED),
    TN_GRAPH_OUTPUT = TN_TAG(12, TN_COUNTED),
    TN_GRAPH_VALUE_INFO = TN_TAG(13, TN_COUNTED),
    TN_GRAPH_SPARSE_INITIALIZER = TN_TAG(15, TN_COUNTED),

    // NodeProto
    TN_NODE_INPUT = TN_TAG(1, TN_COUNTED),
    TN_NODE_OUTPUT = TN_TAG(2, TN_COUNTED),
    TN_NODE_NAME = TN_TAG(3, TN_COUNTED),
    TN_NODE_OP = TN_TAG(4, TN_COUNTED),
    TN_NODE_ATTRIBUTE = TN_TAG(5, TN_COUNTED),
    TN_NODE_DOMAIN = TN_TAG(7, TN_COUNTED),
    TN_NODE_OVERLOAD = TN_TAG(8, TN_COUNTED),
    TN_NODE_METADATA = TN_TAG(9, TN_COUNTED),

    // AttributeProto
    TN_ATTRIBUTE_NAME = TN_TAG(1, TN_COUNTED),
    TN_ATTRIBUTE_FLOAT = TN_TAG(2, TN_FIXED32),
    TN_ATTRIBUTE_INT = TN_TAG(3, TN_VARINT),
    TN_ATTRIBUTE_STRING = TN_TAG(4, TN_COUNTED),
    TN_ATTRIBUTE_TENSOR = TN_TAG(5, TN_COUNTED),
    TN_ATTRIBUTE_GRAPH = TN_TAG(6, TN_COUNTED),
    TN_ATTRIBUTE_FLOATS = TN_TAG(7, TN_FIXED32),
    TN_ATTRIBUTE_INTS = TN_TAG(8, TN_VARINT),
    TN_ATTRIBUTE_STRINGS = TN_TAG(9, TN_COUNTED),
    TN_ATTRIBUTE_TENSORS = TN_TAG(10, TN_COUNTED),
    TN_ATTRIBUTE_GRAPHS = TN_TAG(11, TN_COUNTED),
    TN_ATTRIBUTE_KIND = TN_TAG(20, TN_VARINT),
    TN_ATTRIBUTE_REFERENCE = TN_TAG(21, TN_COUNTED),

    // TensorProto
    TN_TENSOR_DIMS = TN_TAG(1, TN_VARINT),
    TN_TENSOR_DTYPE = TN_TAG(2, TN_VARINT),
    TN_TENSOR_FLOATS = TN_TAG(4, TN_FIXED32),
    TN_TENSOR_INT32S = TN_TAG(5, TN_VARINT),
    TN_TENSOR_STRINGS = TN_TAG(6, TN_COUNTED),
    TN_TENSOR_INT64S = TN_TAG(7, TN_VARINT),
    TN_TENSOR_NAME = TN_TAG(8, TN_COUNTED),
    TN_TENSOR_RAW = TN_TAG(9, TN_COUNTED),
    TN_TENSOR_DOUBLES = TN_TAG(10, TN_FIXED64),
    TN_TENSOR_UINT64S = TN_TAG(11, TN_VARINT),
    TN_TENSOR_EXTERNAL = TN_TAG(13, TN_COUNTED),
    TN_TENSOR_LOCATION = TN_TAG(14, TN_VARINT),

    // SparseTensorProto
    TN_SPARSE_VALUES = TN_TAG(1, TN_COUNTED),
    TN_SPARSE_INDICES = TN_TAG(2, TN_COUNTED),
    TN_SPARSE_DIMS = TN_TAG(3, TN_VARINT),

    // ValueInfoProto
    TN_INFO_NAME = TN_TAG(1, TN_COUNTED),
    TN_INFO_TYPE = TN_TAG(2, TN_COUNTED),

    // TypeProto, and its Tensor
    TN_TYPE_TENSOR = TN_TAG(1, TN_COUNTED),
    TN_TYPE_SEQUENCE = TN_TAG(4, TN_COUNTED),
    TN_TYPE_MAP = TN_TAG(5, TN_COUNTED),
    TN_TYPE_OPTIONAL = TN_TAG(9, TN_COUNTED),
    TN_TYPE_DENOTATION = TN_TAG(6, TN_COUNTED),
    TN_TYPE_TENSOR_DTYPE = TN_TAG(1, TN_VARINT),
    TN_TYPE_TENSOR_SHAPE = TN_TAG(2, TN_COUNTED),

    // TensorShapeProto, and its Dimension
    TN_SHAPE_DIM = TN_TAG(1, TN_COUNTED),
    TN_SHAPE_DIM_SIZE = TN_TAG(1, TN_VARINT),
    TN_SHAPE_DIM_NAME = TN_TAG(2, TN_COUNTED),
};

enum { TN_LOCATION_EXTERNAL = 1 };

// Element types that Tenon only carries. A string tensor's bytes are its TN_TENSOR_STRINGS fields,
// still encoded; the others hold what their raw data would.
enum {
    TN_DTYPE_STRING = 8,
    TN_DTYPE_COMPLEX64 = 14,
    TN_DTYPE_COMPLEX128 = 15,
    TN_DTYPE_FIRST_NARROW = 17, // From here to the last, elements have 8 bits or fewer.
    TN_DTYPE_LAST_NARROW = 26,
};

// The field that holds an attribute of this kind, or 0 if the graph has no place for the kind.
static inline uint32_t tn_attribute_tag(tn_attribute_kind kind) {
    static const uint32_t tags[] = {
        [TN_FLOAT] = TN_ATTRIBUTE_FLOAT,     [TN_INT] = TN_ATTRIBUTE_INT,
        [TN_STRING] = TN_ATTRIBUTE_STRING,   [TN_TENSOR] = TN_ATTRIBUTE_TENSOR,
        [TN_GRAPH] = TN_ATTRIBUTE_GRAPH,     [TN_FLOATS] = TN_ATTRIBUTE_FLOATS,
        [TN_INTS] = TN_ATTRIBUTE_INTS,       [TN_STRINGS] = TN_ATTRIBUTE_STRINGS,
        [TN_TENSORS] = TN_ATTRIBUTE_TENSORS, [TN_GRAPHS] = TN_ATTRIBUTE_GRAPHS,
    };
    return (size_t)kind < TN_COUNT_OF(tags) ? tags[kind] : 0;
}

// What a field holds. The messages come before TN_PART_NAME.
typedef enum tn_part {
    TN_PART_MODEL,
    TN_PART_OPSET,
    TN_PART_ENTRY,
    TN_PART_FUNCTION,
    TN_PART_GRAPH,
    TN_PART_NODE,
    TN_PART_ATTRIBUTE,
    TN_PART_TENSOR,
    TN_PART_SPARSE,
    TN_PART_INFO,
    TN_PART_TYPE,
    TN_PART_TENSOR_TYPE,
    TN_PART_SHAPE,
    TN_PART_DIM,
    TN_PART_NAME,    // Becomes a C string.
    TN_PART_NUMBERS, // May be packed.
    TN_PART_OTHER,
} tn_part;

tn_part tn_part_of(tn_part message, uint32_t tag);

// Fails unless the bytes are a model whose fields above can all be read, and says what they are
// instead if it can tell.
tenon_status tn_onnx_check(tn_bytes file);

// What a file that is not a model seems to be, and what to do about it; or NULL.
const char *tn_foreign_file_text(tn_bytes file);

#endif
