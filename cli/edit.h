// What the commands that edit a model share.
#ifndef CLI_EDIT_H
#define CLI_EDIT_H

#include <tenon/edit.h>

#include "command.h"

extern const cli_flag_group cli_edit_flags;

// Reads the command's own flags, and calls its edit.
typedef tenon_status cli_editor(const cli_arguments *arguments, const tenon_model *model,
                                const tenon_edit_options *options, tenon_model **edited,
                                tenon_edit_report **report);

// Loads the model, edits it and saves it. Prints the report, and a table of what changed.
tenon_status cli_run_edit(const cli_arguments *arguments, cli_editor *edit);

// For --remove: refuses any other flag of the group.
tenon_status cli_check_only_remove(const cli_arguments *arguments, const cli_flag_group *group);

#endif
