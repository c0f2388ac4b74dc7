// Keeping a command's outputs from replacing the files that it reads.
#ifndef CLI_OVERWRITE_H
#define CLI_OVERWRITE_H

#include <tenon/onnx.h>

#include "command.h"

// The last part of a path, which may be NULL.
const char *cli_file_name(const char *path);

// Whether both exist and are one, by whatever paths or links.
bool cli_is_same_file(const char *a, const char *b);

// Refuses a view's file if the command line also names it elsewhere.
tenon_status cli_check_view_is_new(const cli_arguments *arguments, const char *flag);

// Refuses an edit's output if it is a file that a flag reads and that a model cannot stand in for.
tenon_status cli_check_inputs_survive(const cli_arguments *arguments);

// Refuses a flag that would write over a data file of the model, which was loaded from `path`.
tenon_status cli_check_data_survives(const cli_arguments *arguments, const tenon_model *model,
                                     const char *path);

// The same for the data file that goes with an edit's output, unless that replaces the model too.
tenon_status cli_check_new_data_file(const cli_arguments *arguments, const tenon_model *model);

#endif
