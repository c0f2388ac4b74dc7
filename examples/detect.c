// Prints what a packed detector finds in a photo. docs/install.md says how to build it.
#include <stdio.h>
#include <tenon/media.h>

int main(int count, char **words) {
    if (count != 3)
        return fputs("Usage: detect PACKED.onnx PHOTO\n", stderr), 2;
    tenon_pipeline *pipeline = NULL;
    tenon_image *image = NULL;
    tenon_result *result = NULL;
    const tenon_tensor *boxes, *scores, *classes;
    bool failed = tenon_pipeline_open(words[1], NULL, NULL, &pipeline) ||
                  tenon_image_load(words[2], &image) ||
                  tenon_pipeline_run(pipeline, image, NULL, &result) ||
                  tenon_instances_get(tenon_result_instances(result), "boxes", &boxes) ||
                  tenon_instances_get(tenon_result_instances(result), "scores", &scores) ||
                  tenon_instances_get(tenon_result_instances(result), "classes", &classes);
    if (failed)
        fprintf(stderr, "detect: %s\n", tenon_error_message());
    for (size_t i = 0; !failed && i < tenon_tensor_count(scores); i++) {
        const float *box = (const float *)tenon_tensor_data(boxes) + 4 * i;
        const float *score = (const float *)tenon_tensor_data(scores) + i;
        const char *name = tenon_result_label(result, ((int64_t *)tenon_tensor_data(classes))[i]);
        printf("%.3f %g %g %g %g %s\n", *score, box[0], box[1], box[2], box[3], name ? name : "?");
    }
    tenon_result_free(result);
    tenon_image_free(image);
    tenon_pipeline_free(pipeline);
    return failed;
}
