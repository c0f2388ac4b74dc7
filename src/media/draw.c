#include <math.h>
#include <tenon/matte.h>

#include "media/painter.h"

static bool is_listed(const tn_findings *findings, size_t index) {
    return !findings->areas || !tn_class_is_clear(findings, findings->classes[index]);
}

// A classifier's best classes, or a segmentation's legend.
static void draw_classes(const tn_painter *painter) {
    const tn_findings *findings = painter->findings;
    tn_rectangle tag = {painter->padding, painter->padding, 0, painter->tag_height};
    size_t count = tn_min((int64_t)findings->count, (int64_t)ceil(findings->height / tag.height));
    for (size_t i = 0; i < count; i++)
        if (is_listed(findings, i))
            tag.width = fmax(tag.width, tn_tag_width(painter, tn_caption(findings, i).text));
    for (size_t i = 0; i < count; i++) {
        if (!is_listed(findings, i))
            continue;
        tn_colour fill = findings->areas ? tn_colour_of(findings->classes[i]) : (tn_colour){0};
        tn_draw_tag(painter, tag, tn_caption(findings, i).text, fill, findings->areas ? 1 : 0.65);
        tag.y += tag.height;
    }
}

static tenon_status draw_findings(const tn_painter *painter, const void *context) {
    (void)context;
    if (painter->findings->task == TENON_TASK_DETECT)
        return tn_draw_objects(painter);
    draw_classes(painter);
    return TENON_OK;
}

static tenon_status annotate(const tn_findings *findings, const tenon_image *image,
                             tenon_image **canvas) {
    TN_TRY(tenon_image_convert(image, TENON_PIXEL_BGRA, canvas));
    if (findings->masks)
        tn_tint_masks(findings, *canvas);
    if (findings->task == TENON_TASK_SEGMENT)
        tn_tint_label_map(findings, *canvas);
    return tn_paint(findings, *canvas, draw_findings, NULL);
}

static tenon_status flatten(const tn_findings *findings, const tenon_image *image,
                            tenon_image **canvas) {
    uint8_t green[] = {0, 177, 64};
    tenon_image *pixel, *background = NULL;
    TN_TRY(tenon_image_wrap(TENON_PIXEL_RGB, 1, 1, 0, green, &pixel));
    tenon_status status = tenon_image_cover(pixel, findings->width, findings->height, &background);
    if (status == TENON_OK)
        status =
            tenon_matte_composite(tenon_result_matte(findings->result), image, background, canvas);
    tenon_image_free(background);
    tenon_image_free(pixel);
    return status;
}

tenon_status tenon_result_draw(const tenon_result *result, const tenon_image *image,
                               tenon_image **picture) {
    *picture = NULL;
    tn_findings findings;
    TN_TRY(tn_findings_read(result, &findings));
    if (tenon_task_takes_clouds(findings.task))
        return tn_bad_argument("the result is of a point cloud; draw it with tenon_cloud_draw");
    if (findings.width != tenon_image_width(image) || findings.height != tenon_image_height(image))
        return tn_bad_argument("the result is of an image of %dx%d, not %dx%d", findings.width,
                               findings.height, tenon_image_width(image),
                               tenon_image_height(image));
    tenon_image *canvas = NULL;
    tenon_status status =
        (findings.task == TENON_TASK_MATTE ? flatten : annotate)(&findings, image, &canvas);
    if (status == TENON_OK)
        status = tenon_image_convert(canvas, TENON_PIXEL_RGB, picture);
    tenon_image_free(canvas);
    return status;
}
