// Point clouds that a command is given.
#ifndef CLI_SCANS_H
#define CLI_SCANS_H

#include <tenon/cloud.h>

#include "command.h"

#define CLI_POINT_FIELDS_FLAG                                                                      \
    {                                                                                              \
        "point-fields", CLI_TEXT, "NAME,...",                                                      \
            "The columns of a scan that names none, such as x,y,z,intensity,time. "                \
            "The default for a .bin file is KITTI's four, or nuScenes' five."                      \
    }

// Only that flag.
extern const cli_flag_group cli_scan_flags;

// Whether a file that might be a model is a point cloud instead.
bool cli_is_cloud_file(const cli_arguments *arguments, const char *path);

tenon_status cli_load_scan(const cli_arguments *arguments, const char *path, tenon_cloud **cloud);

#endif
