// A point segmenter's inputs: what each is, by its name, and making them for a patch.
#ifndef TN_TASKS_SEGMENT3D_NETWORK_H
#define TN_TASKS_SEGMENT3D_NETWORK_H

#include "tasks/task.h"
#include "vision/points/points.h"

enum { TN_MAX_LEVELS = 16 };

typedef enum tn_point_role {
    TN_ROLE_FEATURES,
    TN_ROLE_POINTS,
    TN_ROLE_NEIGHBORS, // Of a level's points, among themselves.
    TN_ROLE_POOLS,     // Of the next level's points, among this one's.
    TN_ROLE_UPSAMPLES, // Of this level's points, among the next one's.
    TN_ROLE_COUNT,
} tn_point_role;

typedef struct tn_point_port {
    tn_point_role role;
    int level;
    tenon_dtype dtype;
    bool has_batch;
    bool is_empty; // It would lead past KPConv's last level.
    int64_t width; // -1 where it follows the patch.
} tn_point_port;

typedef struct tn_point_network {
    int level_count;
    int64_t level_sizes[TN_MAX_LEVELS + 1]; // RandLA-Net's. KPConv's follow the patch.
    size_t port_count;
    tn_point_port ports[TN_ROLE_COUNT * TN_MAX_LEVELS]; // In the order of the graph's inputs.
} tn_point_network;

// Checks the graph's inputs against the settings, and settles the size of a patch if they fix it.
tenon_status tn_point_network_read(const tenon_graph *graph, tn_settings *settings,
                                   tn_point_network *network);

// Makes a tensor for each port from a patch's float32 points [N,3] and features [N,F]. `inputs`
// start as NULL, and the caller frees them, also after a failure.
tenon_status tn_point_network_feed(const tn_point_network *network, const tn_patching *patching,
                                   const tenon_tensor *points, const tenon_tensor *features,
                                   tn_workers workers, tenon_tensor **inputs);

#endif
