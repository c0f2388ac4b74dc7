// The photos and scans of `tenon verify`: each side's whole pipeline runs on them too.
#ifndef CLI_VERIFY_PHOTOS_H
#define CLI_VERIFY_PHOTOS_H

#include <tenon/compare.h>
#include <tenon/verify.h>

#include "command.h"

typedef struct cli_photo {
    const char *path;
    tenon_image *image;
    tenon_cloud *cloud;           // In its place, for a scan.
    tenon_comparison *comparison; // NULL if a side gave no result, and `problem` then says why.
    const char *problem;
} cli_photo;

typedef struct cli_photos {
    tn_arena arena;
    tenon_pipeline *first; // Made for the first photo.
    TN_ARRAY(cli_photo) list;
} cli_photos;

// Reads a photo, and gives the tensor that the first side's pipeline makes of it.
tenon_status cli_photos_add(cli_photos *photos, const cli_arguments *arguments,
                            const tenon_model *first, const tenon_verify_options *options,
                            const char *path, tenon_tensor **tensor);

// The same for a scan, which gives the tensor of a feed for each of the first side's inputs.
tenon_status cli_photos_add_scan(cli_photos *photos, const cli_arguments *arguments,
                                 const tenon_model *first, const tenon_verify_options *options,
                                 const char *path, tenon_feed *feeds);

tenon_status cli_photos_compare(cli_photos *photos, const cli_arguments *arguments,
                                const tenon_model *second, const tenon_verify_options *options);

void cli_photos_free(cli_photos *photos);

#endif
