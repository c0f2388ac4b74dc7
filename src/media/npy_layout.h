// The parts of reading a .npy file from memory. Messages leave the path to the caller.
#ifndef TN_MEDIA_NPY_LAYOUT_H
#define TN_MEDIA_NPY_LAYOUT_H

#include <stdbool.h>
#include <tenon/tensor.h>

typedef struct tn_npy_layout {
    tenon_dtype dtype; // Unknown for records.
    bool big_endian, fortran_order;
    size_t rank;
    int64_t dims[TENON_MAX_RANK];
    const uint8_t *records; // The list of their fields, within the file; or NULL.
    size_t records_length;
    size_t data_at;
} tn_npy_layout;

// From a description such as "<f4". Unknown if it is not of a boolean, an integer or a float.
tenon_dtype tn_npy_dtype(const char *description, size_t length);

tenon_status tn_npy_read_layout(const uint8_t *bytes, size_t size, tn_npy_layout *found);

// Refuses records.
tenon_status tn_npy_read_elements(const uint8_t *bytes, size_t size, const tn_npy_layout *found,
                                  tenon_tensor **tensor);

#endif
