// Replacing a file together with the data file that it names.
#ifndef TN_BASE_FILE_PAIR_H
#define TN_BASE_FILE_PAIR_H

#include "base/file.h"

typedef struct tn_file_pair {
    // Called first, and perhaps again with another name.
    tenon_status (*write_main)(void *context, const char *data_name, tn_new_file *file);
    tenon_status (*write_data)(void *context, tn_new_file *file);
    void *context;
} tn_file_pair;

// Writes `path` and "<path>.data". Whenever the process ends, `path` is the old file with its old
// data, or the new with the new. If `path` is a link with no such data file beside it, the data
// goes beside the link's target, and is named after that.
tenon_status tn_file_pair_replace(const char *path, const tn_file_pair *pair);

#endif
