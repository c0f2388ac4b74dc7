// libtenon-media: a model's graph, or two side by side, as a page or a picture.
#ifndef TENON_VIEW_H
#define TENON_VIEW_H

#include <tenon/cancel.h>
#include <tenon/diff.h>

TENON_BEGIN_DECLS

typedef enum tenon_view_format {
    TENON_VIEW_HTML = 1, // One page that needs no network, and holds no weights.
    TENON_VIEW_SVG = 2,
    TENON_VIEW_PNG = 3,
} tenon_view_format;

// The format that a path's extension names, in any case: .html, .htm, .svg or .png. Another is
// TENON_ERROR_ARGUMENT.
TENON_API tenon_status tenon_view_format_of(const char *path, tenon_view_format *format);

typedef enum tenon_shading {
    TENON_SHADING_NONE = 0,
    TENON_SHADING_TIME = 1,  // Seconds. Those of one node add up, and a group has their sum.
    TENON_SHADING_ERROR = 2, // Relative error, which may be infinite. A group has the largest.
} tenon_shading;

typedef struct tenon_shade {
    // The name of a node, or of a tensor that it gives. One that the model lacks is ignored. One
    // that both have means the node for a time, and the tensor for an error.
    const char *name;
    double value;
} tenon_shade;

typedef struct tenon_view_options {
    size_t size;
    const char *title, *other_title; // Of each model, such as its file's name. They may be NULL.
    // Shades for the nodes of the last model: `other` if there is one.
    tenon_shading shading;
    const tenon_shade *shades;
    size_t shade_count;
    const tenon_cancel *cancel;
} tenon_view_options;

TENON_API void tenon_view_options_init(tenon_view_options *options, size_t size);

// Draws `model`. With `other` it draws both, as before and after, and marks what tenon_diff_create
// finds. `other` and `options` may be NULL. The bytes are followed by a zero that `size` does not
// count, and are to be freed with tenon_memory_free.
TENON_API tenon_status tenon_view_render(const tenon_model *model, const tenon_model *other,
                                         tenon_view_format format,
                                         const tenon_view_options *options, void **bytes,
                                         size_t *size);

// The same, into a file whose extension gives the format. It writes beside `path` and renames, so a
// failure loses nothing.
TENON_API tenon_status tenon_view_save(const tenon_model *model, const tenon_model *other,
                                       const char *path, const tenon_view_options *options);

TENON_END_DECLS
#endif
