// Turning checked bytes into a model.
//
// A string that is present but empty stays in its owner's `extra`, and saving writes the graph's
// own fields after that, so that an edit wins and an untouched message comes back as it was.
#ifndef TN_ONNX_LOADER_H
#define TN_ONNX_LOADER_H

#include "onnx/external.h"

// A node's attributes, and a model's operator sets, are searched one by one. Real ones have a few,
// and a crafted file with very many would take minutes to load.
enum { TN_MOST_SEARCHED = 1024 };

typedef struct tn_loader {
    tenon_model *model;
    tn_blob *file;
    tn_data_files data_files;
    tn_arena scratch;
    const tn_function *function; // The one whose body is being read, or NULL.
    size_t densified_bytes;
} tn_loader;

// These fill in a graph that is new and empty.
tenon_status tn_read_graph(tn_loader *loader, tn_bytes message, tenon_graph *graph);
tenon_status tn_read_function_body(tn_loader *loader, tn_bytes message, tn_function *function);

// Appends the nodes in the fields with this tag. They may read each other in any order.
tenon_status tn_read_nodes(tn_loader *loader, tn_bytes message, uint32_t tag, tenon_graph *graph);
tenon_status tn_read_attribute(tn_loader *loader, tn_bytes message, tenon_node *node);

// Sets a node's origin from its name and from the metadata in its `extra`.
tenon_status tn_read_origin(tenon_node *node);

// `extra` gets the tensor's other fields, its name among them if `keep_name` is set.
tenon_status tn_read_tensor(tn_loader *loader, tn_bytes message, bool keep_name,
                            tenon_tensor **tensor, tn_bytes *extra);
tenon_status tn_read_shape(tn_bytes message, uint32_t tag, tn_shape *shape);

// Makes `value` a constant from a SparseTensorProto.
tenon_status tn_read_sparse_constant(tn_loader *loader, tn_bytes message, tenon_value *value);

#endif
