// The formats of point files. Messages name the cause and leave the path to the caller.
#ifndef TN_MEDIA_POINTS_READERS_H
#define TN_MEDIA_POINTS_READERS_H

#include "media/points/table.h"

// The names that the user gave, for a file that has none. A count of 0 means that none were given.
typedef TN_ARRAY(const char *) tn_column_names;

// From "x,y,z,intensity", which may be NULL. It checks that they could make a cloud.
tenon_status tn_column_names_parse(tn_arena *arena, const char *text, tn_column_names *names);

#define TN_NAME_THE_COLUMNS                                                                        \
    "name its columns, as in x,y,z,intensity,time, with --point-fields, or fields= in Python"

// Each fills an empty table, which the caller frees, also after a failure.
tenon_status tn_ply_read(const uint8_t *bytes, size_t size, tn_table *table);
tenon_status tn_pcd_read(const uint8_t *bytes, size_t size, tn_table *table);

tenon_status tn_npy_read_points(const uint8_t *bytes, size_t size, const tn_column_names *names,
                                tenon_cloud **cloud);

// Rows of float32, with no header.
tenon_status tn_raw_read(const uint8_t *bytes, size_t size, const tn_column_names *names,
                         tenon_cloud **cloud);

// The same, with KITTI's or nuScenes' columns. Values that suit neither are refused.
tenon_status tn_bin_read(const uint8_t *bytes, size_t size, bool named_as_nuscenes,
                         tenon_cloud **cloud);

#endif
