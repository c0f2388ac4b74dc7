// Uses libtenon alone: prints the best class of one blue pixel.
#include <stdio.h>
#include <tenon/tenon.h>

// The name of one of the library's inner functions, which a program is free to use.
const char *tn_text_append(void) {
    return "found";
}

int main(int count, char **words) {
    uint8_t blue[] = {0, 0, 255};
    tenon_pipeline *pipeline;
    tenon_image *image;
    tenon_result *result;
    const tenon_tensor *classes;
    if (count != 2 || tenon_pipeline_open(words[1], NULL, NULL, &pipeline) ||
        tenon_image_wrap(TENON_PIXEL_RGB, 1, 1, 0, blue, &image) ||
        tenon_pipeline_run(pipeline, image, NULL, &result) ||
        tenon_instances_get(tenon_result_instances(result), "classes", &classes)) {
        fprintf(stderr, "%s\n", tenon_error_message());
        return 1;
    }
    const int64_t *best = tenon_tensor_data(classes);
    printf("%s %s\n", tn_text_append(), tenon_result_label(result, *best));
    return 0;
}
