// A model's input tensors, from --input NAME=FILE and --shape NAME=DIMS. Where the model has one
// input, "NAME=" may be left out.
#ifndef CLI_FEEDS_H
#define CLI_FEEDS_H

#include <tenon/edit.h>
#include <tenon/pipeline.h>

#include "command.h"

// A feed for each of the model's inputs, in order.
typedef struct cli_feeds {
    tenon_feed *items;
    size_t count;
} cli_feeds;

// Reads the files of --input, and of the operands after the model. The other inputs are made up if
// `sample` is set, which also lets a file be a photo or a scan, and are otherwise an error. Free
// the feeds also after a failure.
tenon_status cli_feeds_read(const cli_arguments *arguments, const tenon_model *model, bool sample,
                            cli_feeds *feeds);

// Only the feeds that --input gives.
tenon_status cli_feeds_read_given(const cli_arguments *arguments, const tenon_model *model,
                                  cli_feeds *feeds);

// Splits "NAME=VALUE", and returns the index of the input. With none, it returns SIZE_MAX and the
// value is the whole text.
size_t cli_split_input_name(const tenon_graph *graph, const char *text, const char **value);

// Whether an INPUT is a point cloud, which gives all the inputs. A .npy file is one input's tensor.
bool cli_is_scan(const tenon_graph *graph, const char *text);

// Sets the tensor of a feed for each of the model's inputs, in order.
tenon_status cli_feeds_of_cloud(const tenon_pipeline *pipeline, const tenon_cloud *cloud,
                                tenon_feed *feeds);

// Reads the DIMS of --shape: "1x3x640x640", or the same with commas.
tenon_status cli_parse_dims(const char *text, int64_t dims[TENON_MAX_RANK], size_t *rank);

// The values of --shape NAME=DIMS, in `arena`.
tenon_status cli_read_shapes(const cli_arguments *arguments, tn_arena *arena,
                             tenon_input_shape **shapes, size_t *count);

void cli_feeds_free(cli_feeds *feeds);

#endif
