// `tenon info` on a point cloud: what a recipe's range and features are chosen from.
#ifndef CLI_INFO_SCAN_H
#define CLI_INFO_SCAN_H

#include "command.h"

tenon_status cli_describe_scan(const cli_arguments *arguments, const char *path);

#endif
