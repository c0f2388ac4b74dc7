// Loading the model that a command's first operand names.
#ifndef CLI_MODEL_FLAGS_H
#define CLI_MODEL_FLAGS_H

#include <tenon/onnx.h>

#include "command.h"

extern const cli_flag_group cli_model_flags;

// With the file of --encoder joined to it, if that was given.
tenon_status cli_load_model(const cli_arguments *arguments, tenon_model **model);

// Both refuse a command line that would write over the model's external data.
tenon_status cli_load_model_at(const cli_arguments *arguments, const char *path,
                               tenon_model **model);

// Passes on the status of work with the model: a bad option is wrong usage, and any other failure
// but Ctrl-C gets the model's path.
tenon_status cli_about_model(const cli_arguments *arguments, tenon_status status);

#endif
