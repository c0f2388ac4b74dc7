#include "info_scan.h"

#include <math.h>

#include "json.h"
#include "output.h"
#include "scans.h"

// The limits are of the finite values, and NaN if there are none.
typedef struct column {
    double least, most;
    int64_t not_finite;
} column;

static int64_t point_count(const tenon_cloud *cloud) {
    return tenon_tensor_dims(tenon_cloud_points(cloud))[0];
}

static column measure(const tenon_cloud *cloud, size_t index) {
    const tenon_tensor *points = tenon_cloud_points(cloud);
    const float *values = tenon_tensor_data(points);
    const int64_t *dims = tenon_tensor_dims(points);
    column found = {NAN, NAN, 0};
    for (int64_t row = 0; row < dims[0]; row++) {
        double value = values[row * dims[1] + index];
        if (isfinite(value))
            found = (column){fmin(found.least, value), fmax(found.most, value), found.not_finite};
        else
            found.not_finite++;
    }
    return found;
}

static void print_text(const tenon_cloud *cloud) {
    printf("Points: %s\n\nFields:\n", tn_count_text(point_count(cloud)).text);
    int width = 0;
    const char *name;
    for (size_t i = 0; (name = tenon_cloud_field(cloud, i)); i++)
        cli_fit_column(&width, name);
    for (size_t i = 0; (name = tenon_cloud_field(cloud, i)); i++) {
        column values = measure(cloud, i);
        printf("  ");
        cli_print_padded(name, width);
        if (!isnan(values.least))
            printf("  %g to %g", values.least, values.most);
        if (values.not_finite)
            printf("  (%s not finite)", tn_count_text(values.not_finite).text);
        printf("\n");
    }
}

static json_t *scan_json(const tenon_cloud *cloud) {
    json_t *fields = json_array();
    const char *name;
    for (size_t i = 0; (name = tenon_cloud_field(cloud, i)); i++) {
        column values = measure(cloud, i);
        fields = cli_json_append(fields, json_pack("{so so so sI}", "name", tn_json_text(name),
                                                   "min", tn_json_number(values.least), "max",
                                                   tn_json_number(values.most), "not_finite",
                                                   (json_int_t)values.not_finite));
    }
    return json_pack("{sI so}", "points", (json_int_t)point_count(cloud), "fields", fields);
}

tenon_status cli_describe_scan(const cli_arguments *arguments, const char *path) {
    tenon_cloud *cloud;
    TN_TRY(cli_load_scan(arguments, path, &cloud));
    tenon_status status = TENON_OK;
    if (cli_has(arguments, "json"))
        status = cli_json_print(scan_json(cloud));
    else
        print_text(cloud);
    tenon_cloud_free(cloud);
    return status;
}
