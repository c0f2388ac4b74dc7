// --limit, which every command takes.
#ifndef CLI_LIMIT_FLAGS_H
#define CLI_LIMIT_FLAGS_H

#include "command.h"

// Its help lists the library's limits, with their bounds at the first call.
const cli_flag_group *cli_limit_flags(void);

tenon_status cli_set_limits(const cli_arguments *arguments);

#endif
