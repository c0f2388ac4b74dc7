// What a job does for point clouds that it does not for images.
#ifndef TN_JOBS_SCANS_H
#define TN_JOBS_SCANS_H

#include <tenon/kitti.h>

#include "jobs/plan.h"

// Checks that the options about scans suit the task and each other.
tenon_status tn_scans_check(const tenon_job_options *options, tenon_task task);

// The extension of the files in a folder of results, with its dot.
tn_phrase tn_scans_extension(const tenon_job_options *options, tenon_task task);

// Checks that a lone result can be written under this name.
tenon_status tn_scans_check_output(const tenon_job_options *options, tenon_task task);

// Whether the name is that of a kind of result, and so not meant for a folder.
bool tn_names_scan_output(const char *path);

// Loads a calibration file for all the scans, or notes the path of each one's in a folder.
tenon_status tn_scans_find_calibrations(tn_job_plan *plan, const char *path,
                                        tenon_calibration **shared);

// The label lines of a result, for the caller to free.
tenon_status tn_scan_label_lines(const tenon_job_options *options, const tenon_result *result,
                                 const tenon_calibration *calibration, char **lines);

// Writes the kind of file that `output` names.
tenon_status tn_scan_write(const tenon_job_result *found, const char *output);

#endif
