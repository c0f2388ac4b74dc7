// A calibration file has a matrix on each line, row by row, after its name.
#include "media/points/calibration.h"

#include <math.h>

#include "base/file.h"
#include "media/points/lines.h"

typedef enum matrix_name { PROJECTION, RECTIFICATION, LIDAR_TO_CAMERA, MATRICES } matrix_name;

// The names of the object, tracking and odometry benchmarks.
static const char *const spellings[MATRICES][4] = {
    {"P2"}, {"R0_rect", "R_rect"}, {"Tr_velo_to_cam", "Tr_velo_cam", "Tr"}};

typedef struct stated {
    double matrices[MATRICES][3][4];
    const char *found[MATRICES]; // The spelling.
} stated;

static tenon_status read_matrix(tn_text_lines *lines, matrix_name which, const char *name,
                                stated *file) {
    size_t columns = which == RECTIFICATION ? 3 : 4, count = tn_lines_words_left(lines);
    if (file->found[which])
        return tn_bad_line(lines, "%s is given twice", name);
    file->found[which] = name;
    for (size_t i = 0; i < count && i < 3 * columns; i++) {
        double *value = &file->matrices[which][i / columns][i % columns];
        TN_TRY(tn_lines_real(lines, value));
        if (!isfinite(*value))
            return tn_bad_line(lines, "%s has a number that is not finite", name);
    }
    return count == 3 * columns
               ? TENON_OK
               : tn_bad_line(lines, "%s has %zu numbers, not %zu", name, count, 3 * columns);
}

// The colon after a name may be left out, and need have no space after it.
static tn_word read_name(tn_text_lines *lines) {
    const char *colon = memchr(lines->at, ':', (size_t)(lines->line_end - lines->at));
    if (!colon)
        return tn_lines_word(lines);
    tn_text_lines before = *lines;
    before.line_end = colon;
    lines->at = colon + 1;
    return tn_lines_word(&before);
}

static tenon_status read_lines(tn_text_lines lines, stated *file) {
    while (tn_lines_next(&lines)) {
        tn_word name = read_name(&lines);
        for (matrix_name which = 0; which < MATRICES; which++)
            for (const char *const *spelling = spellings[which]; *spelling; spelling++)
                if (tn_word_is(name, *spelling))
                    TN_TRY(read_matrix(&lines, which, *spelling, file));
    }
    const char *placement = file->found[LIDAR_TO_CAMERA];
    if (!file->found[RECTIFICATION] && placement && tn_equal(placement, "Tr")) {
        file->found[RECTIFICATION] = placement; // Odometry's is rectified already.
        for (int i = 0; i < 3; i++)
            file->matrices[RECTIFICATION][i][i] = 1;
    }
    for (matrix_name which = 0; which < MATRICES; which++)
        if (!file->found[which])
            return tn_bad_file("it has no line for %s; KITTI's calibration has P2, R0_rect and "
                               "Tr_velo_to_cam",
                               spellings[which][0]);
    return TENON_OK;
}

// False if there is no inverse.
static bool invert(double from[3][4], double to[3][4]) {
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            to[j][i] = from[(i + 1) % 3][(j + 1) % 3] * from[(i + 2) % 3][(j + 2) % 3] -
                       from[(i + 1) % 3][(j + 2) % 3] * from[(i + 2) % 3][(j + 1) % 3];
    double determinant = from[0][0] * to[0][0] + from[0][1] * to[1][0] + from[0][2] * to[2][0];
    if (!(isfinite(determinant) && fabs(determinant) > 1e-9))
        return false;
    for (int i = 0; i < 3; i++) {
        to[i][3] = 0;
        for (int j = 0; j < 3; j++) {
            to[i][j] /= determinant;
            to[i][3] -= to[i][j] * from[j][3];
        }
    }
    return true;
}

tenon_status tenon_calibration_parse(const char *text, size_t size,
                                     tenon_calibration **calibration) {
    *calibration = NULL;
    stated file = {0};
    TN_TRY(tn_check_not_utf16(text, size));
    TN_TRY(read_lines(tn_text_lines_of(text, size), &file));
    tenon_calibration made = {0};
    memcpy(made.to_pixels, file.matrices[PROJECTION], sizeof made.to_pixels);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 4; j++)
            for (int k = 0; k < 3; k++)
                made.to_camera[i][j] +=
                    file.matrices[RECTIFICATION][i][k] * file.matrices[LIDAR_TO_CAMERA][k][j];
    if (!invert(made.to_camera, made.to_lidar))
        return tn_bad_file("R0_rect and Tr_velo_to_cam do not make a rotation");
    TN_TRY_ALLOC(*calibration = tn_new(tenon_calibration, 1));
    **calibration = made;
    return TENON_OK;
}

tenon_status tenon_calibration_load(const char *path, tenon_calibration **calibration) {
    *calibration = NULL;
    tn_blob *file;
    tenon_status status = tn_blob_open(path, &file);
    if (status == TENON_OK)
        status = tenon_calibration_parse((const char *)file->data, file->size, calibration);
    tn_blob_release(file);
    return tn_within(status, "%s", path);
}

void tenon_calibration_free(tenon_calibration *calibration) {
    tn_free(calibration);
}
