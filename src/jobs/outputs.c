#include <stdlib.h>
#include <sys/stat.h>
#include <tenon/media.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "jobs/background.h"
#include "jobs/plan.h"
#include "jobs/scans.h"
#include "media/formats.h"

unsigned tn_output_keeps(const char *path) {
    const tn_container *container = tn_container_of(path);
    return container ? container->keeps : tn_image_keeps(path);
}

// What the picture would be useless without.
static unsigned needs_of(tenon_picture picture) {
    return picture == TENON_PICTURE_CUTOUT   ? TN_KEEPS_ALPHA
           : picture == TENON_PICTURE_LABELS ? TN_KEEPS_LEVELS
                                             : 0;
}

static bool suits(const char *path, const tn_input *input, unsigned needs) {
    bool writable = input->kind == TN_INPUT_VIDEO ? tn_container_of(path) != NULL
                                                  : tenon_image_has_extension(path);
    return writable && (tn_output_keeps(path) & needs) == needs;
}

// ---- One output

static tenon_status name_output(tn_input *input, const char *output, unsigned needs) {
    if (!suits(output, input, 0) && input->kind == TN_INPUT_VIDEO)
        return tn_bad_argument("%s is read as a video, so -o names an " TN_CONTAINER_LIST
                               " file, or '-', or a folder with '/' at its end, not '%s'",
                               input->source, output);
    if (!suits(output, input, 0))
        return tn_bad_argument("for a photo, -o names a .jpg or .png file, a .webp file, or a "
                               "folder with '/' at its end, not '%s'",
                               output);
    if (!suits(output, input, needs))
        return tn_bad_argument(needs == TN_KEEPS_ALPHA
                                   ? "'%s' cannot hold a cut-out's alpha; write a .png or .webp "
                                     "image or a .webm or .mov video, or pass --background"
                                   : "'%s' would blur the classes of a label map; write a .png "
                                     "image or an .mkv video",
                               output);
    input->output = output;
    return TENON_OK;
}

// ---- A folder of them

static const char *name_of(tn_arena *arena, const char *source) {
    if (tn_equal(source, "-"))
        return "stdin";
    if (!tn_is_url(source))
        return basename(source);
    const char *path = tn_arena_copy(arena, source, strcspn(source, "?#"));
    const char *name = path ? strchr(strstr(path, "://") + 3, '/') : NULL;
    return name && *basename(name) ? basename(name) : path ? "stream" : NULL;
}

static const char *extension_for(const tn_input *input, unsigned needs) {
    if (input->kind != TN_INPUT_VIDEO)
        return ".png";
    return needs == TN_KEEPS_ALPHA ? ".webm" : needs == TN_KEEPS_LEVELS ? ".mkv" : ".mp4";
}

// Another input's picture that has the path, or NULL.
static const tn_input *rival_for(const tn_map *taken, const char *path, const tn_input *input) {
    const tn_input *owner = tn_map_get(taken, path);
    return owner && !tn_equal(owner->source, input->source) ? owner : NULL;
}

static tenon_status claim(tn_job_plan *plan, tn_map *taken, tn_input *input, const char *name,
                          const char *suffix) {
    const char *path = input->output =
        tn_join_path(&plan->arena, plan->output_folder, name, suffix);
    TN_TRY_ALLOC(path);
    const tn_input *rival = rival_for(taken, path, input);
    if (rival)
        return tn_bad_argument("the %s of %s and %s would both be %s; run them with a folder each",
                               plan->takes_scans ? "results" : "pictures", rival->source,
                               input->source, path);
    return tn_map_set(&plan->arena, taken, path, input);
}

static size_t stem_length(const char *name, const tn_input *input) {
    if (input->kind == TN_INPUT_SCAN)
        return tn_scan_stem_length(name);
    bool known = tenon_image_has_extension(name) || tn_has_video_extension(name);
    return known ? (size_t)(strrchr(name, '.') - name) : strlen(name);
}

// a.jpg becomes a.png, or a.jpg.png if that is another's.
static tenon_status claim_as(tn_job_plan *plan, tn_map *taken, tn_input *input, const char *name,
                             const char *extension) {
    const char *stem = tn_arena_copy(&plan->arena, name, stem_length(name, input));
    TN_TRY_ALLOC(stem);
    const char *path = tn_join_path(&plan->arena, plan->output_folder, stem, extension);
    TN_TRY_ALLOC(path);
    return claim(plan, taken, input, rival_for(taken, path, input) ? name : stem, extension);
}

// Those that can keep their names choose first.
static tenon_status name_in_folder(tn_job_plan *plan, unsigned photo_needs, unsigned video_needs) {
    tn_map taken = {0};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < plan->inputs.count; i++) {
            tn_input *input = &plan->inputs.items[i];
            if (input->output || input->kind == TN_INPUT_BAD_FOLDER)
                continue;
            unsigned needs = input->kind == TN_INPUT_VIDEO ? video_needs : photo_needs;
            const char *name = name_of(&plan->arena, input->source);
            TN_TRY_ALLOC(name);
            if (pass == 1)
                TN_TRY(claim_as(plan, &taken, input, name, extension_for(input, needs)));
            else if (!tn_equal(name, "-") && suits(name, input, needs))
                TN_TRY(claim(plan, &taken, input, name, ""));
        }
    return TENON_OK;
}

// Here too, those that can keep their names choose first.
static tenon_status name_scans_in_folder(tn_job_plan *plan, const char *extension) {
    tn_map taken = {0};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < plan->inputs.count; i++) {
            tn_input *input = &plan->inputs.items[i];
            const char *name = basename(input->source);
            if (input->kind == TN_INPUT_SCAN && tn_ends_with(name, extension) == (pass == 0))
                TN_TRY(claim_as(plan, &taken, input, name, extension));
        }
    return TENON_OK;
}

static tenon_status name_lone_output(tn_job_plan *plan, const tenon_job_options *options,
                                     tenon_task task) {
    tn_input *input = &plan->inputs.items[0];
    if (!plan->takes_scans)
        return name_output(input, options->output, needs_of(options->picture));
    input->output = options->output;
    return tn_scans_check_output(options, task);
}

tenon_status tn_job_plan_name_outputs(tn_job_plan *plan, const tenon_job_options *options,
                                      tenon_task task) {
    const char *output = options->output;
    if (!output)
        return TENON_OK;
    if (!*output)
        return tn_bad_argument("-o is empty");
    unsigned needs = needs_of(options->picture);
    bool folder = !tn_equal(output, "-") && (tn_is_folder(output) || strchr(output, 0)[-1] == '/');
    if (!folder && plan->inputs.count == 1 && !plan->has_folder)
        return name_lone_output(plan, options, task);
    if (!folder && (tenon_image_has_extension(output) || tn_container_of(output) ||
                    (plan->takes_scans && tn_names_scan_output(output))))
        return tn_bad_argument("with several inputs or a folder, -o names a folder, not '%s'",
                               output);
    plan->output_folder = output;
    if (plan->takes_scans)
        return name_scans_in_folder(plan, tn_scans_extension(options, task).text);
    bool cuts_out =
        task == TENON_TASK_MATTE && options->picture == TENON_PICTURE_AUTO && !options->background;
    return name_in_folder(plan, cuts_out ? TN_KEEPS_ALPHA : needs, needs);
}

// ---- Keeping the inputs

// A file, by whatever path or link it is reached.
typedef struct identity {
    dev_t device;
    ino_t inode;
    const char *path;
} identity;

// "-" stands for `descriptor`, which the shell may have opened on a file.
static bool identify(const char *path, int descriptor, identity *file) {
    struct stat facts;
    if (!path || (tn_equal(path, "-") ? fstat(descriptor, &facts) : stat(path, &facts)) != 0 ||
        S_ISSOCK(facts.st_mode))
        return false;
    *file = (identity){facts.st_dev, facts.st_ino, path};
    return true;
}

// The path that FFmpeg opens for a URL, if that is of a file.
static const char *path_of(const char *source) {
    return strncmp(source, "file://", 7) == 0 ? source + strlen("file:") : source;
}

static int by_identity(const void *first, const void *second) {
    const identity *a = first, *b = second;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static tenon_status check_output(const char *path, const char *flag, const identity *inputs,
                                 size_t count) {
    identity output;
    if (!identify(path, STDOUT_FILENO, &output))
        return TENON_OK;
    const identity *same = bsearch(&output, inputs, count, sizeof *inputs, by_identity);
    return same ? tn_bad_argument("writing %s would replace the input %s; give %s another place",
                                  path, same->path, flag)
                : TENON_OK;
}

static tenon_status check_inputs_survive(const tn_job_plan *plan,
                                         const tenon_job_options *options) {
    TN_SCOPED identity *inputs =
        tn_new_raw(identity, 2 * plan->inputs.count + options->protected_count + 3);
    TN_TRY_ALLOC(inputs);
    size_t count = identify(options->coco_ids, STDIN_FILENO, inputs);
    count += identify(tn_background_path(options->background), STDIN_FILENO, inputs + count);
    count += identify(options->calibration, STDIN_FILENO, inputs + count);
    for (size_t i = 0; i < options->protected_count; i++)
        count += identify(options->protected_paths[i], STDIN_FILENO, inputs + count);
    for (size_t i = 0; i < plan->inputs.count; i++) {
        count += identify(path_of(plan->inputs.items[i].source), STDIN_FILENO, inputs + count);
        count += identify(plan->inputs.items[i].calibration, STDIN_FILENO, inputs + count);
    }
    qsort(inputs, count, sizeof *inputs, by_identity);
    for (size_t i = 0; i < plan->inputs.count; i++)
        TN_TRY(check_output(plan->inputs.items[i].output, "-o", inputs, count));
    return check_output(options->coco, "--coco", inputs, count);
}

// The folder comes first, since a path such as "new/.." only resolves once it is there.
tenon_status tn_job_plan_prepare(tn_job_plan *plan, const tenon_job_options *options) {
    if (plan->output_folder)
        TN_TRY(tn_make_folder(plan->output_folder));
    return options->output || options->coco ? check_inputs_survive(plan, options) : TENON_OK;
}
