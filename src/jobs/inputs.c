#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <tenon/media.h>

#include "base/file.h"
#include "base/text.h"
#include "jobs/plan.h"
#include "media/formats.h"

char *tn_join_path(tn_arena *arena, const char *folder, const char *name, const char *suffix) {
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
    return tn_arena_format(arena, "%s%s%s%s", folder, has_slash ? "" : "/", name, suffix);
}

// How many bytes it got: none if the file cannot be read.
static size_t read_start(const char *path, uint8_t *start, size_t room) {
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(start, 1, room, file) : 0;
    if (file)
        fclose(file);
    return size;
}

static bool is_video_file(const char *path) {
    uint8_t start[TN_SIGNATURE_BYTES];
    size_t size = read_start(path, start, sizeof start);
    if (size == 0)
        return tn_has_video_extension(path);
    if (!tn_is_image_content(start, size))
        return !tenon_image_has_extension(path); // Else it is a damaged photo.
    const char *dot = strrchr(path, '.');
    return dot && strncasecmp(dot, ".mjp", 4) == 0; // Motion JPEG starts as one JPEG does.
}

tn_input tn_input_of(const char *source, bool wants_video) {
    tn_input input = {source};
    struct stat facts = {0};
    bool video = tn_equal(source, "-") || tn_is_url(source) || tn_is_camera_name(source);
    if (!video && stat(source, &facts) == 0 && S_ISREG(facts.st_mode)) {
        input.bytes = (double)facts.st_size;
        video = is_video_file(source);
    } else if (!video) {
        video = S_ISCHR(facts.st_mode) || wants_video || tn_has_video_extension(source);
    }
    input.kind = video ? TN_INPUT_VIDEO : TN_INPUT_PHOTO;
    return input;
}

static int is_wanted(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && (tenon_image_has_extension(name) || tn_has_video_extension(name));
}

static int is_wanted_scan(const struct dirent *entry) {
    return entry->d_name[0] != '.' && tenon_cloud_has_extension(entry->d_name);
}

static tn_input input_for(const tn_job_plan *plan, const char *source, bool wants_video) {
    return plan->takes_scans ? (tn_input){source, TN_INPUT_SCAN} : tn_input_of(source, wants_video);
}

// It shares its extensions with MPEG-TS, whose first packets have a zero among them.
static bool is_typescript(const tn_input *input) {
    const char *extension = strrchr(input->source, '.');
    if (input->bytes == 0 || !(tn_equal(extension, ".ts") || tn_equal(extension, ".mts")))
        return false;
    uint8_t start[4096];
    size_t size = read_start(input->source, start, sizeof start);
    return size > 0 && !memchr(start, 0, size);
}

static tenon_status add_entry(tn_job_plan *plan, const char *folder, const char *name) {
    const char *path = tn_join_path(&plan->arena, folder, name, "");
    TN_TRY_ALLOC(path);
    tn_input input = input_for(plan, path, false);
    bool unwanted = tn_is_folder(path) || is_typescript(&input);
    return unwanted ? TENON_OK : tn_array_push(&plan->arena, &plan->inputs, input);
}

static tenon_status add_folder(tn_job_plan *plan, const char *folder) {
    struct dirent **entries;
    int count =
        scandir(folder, &entries, plan->takes_scans ? is_wanted_scan : is_wanted, versionsort);
    if (count < 0)
        return tn_fail(TENON_ERROR_IO, "%s: cannot list it: %m", folder);
    size_t before = plan->inputs.count;
    tenon_status status = TENON_OK;
    for (int i = 0; i < count; i++) {
        if (status == TENON_OK)
            status = add_entry(plan, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (status == TENON_OK && plan->inputs.count == before)
        return tn_fail(TENON_ERROR_IO, "%s: there are no %s files directly in this folder", folder,
                       plan->takes_scans ? ".bin, .ply, .pcd or .npy"
                                         : ".jpg, .png, .webp or video");
    return status;
}

tenon_status tn_job_plan_add(tn_job_plan *plan, const char *source, bool wants_video) {
    if (tn_equal(source, "-") || !tn_is_folder(source))
        return tn_array_push(&plan->arena, &plan->inputs, input_for(plan, source, wants_video));
    plan->has_folder = true;
    tenon_status status = add_folder(plan, source);
    if (status != TENON_ERROR_IO)
        return status;
    const char *fault = tn_arena_string(&plan->arena, tenon_error_message());
    TN_TRY_ALLOC(fault);
    return tn_array_push(&plan->arena, &plan->inputs,
                         (tn_input){source, TN_INPUT_BAD_FOLDER, fault});
}
