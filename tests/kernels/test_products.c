// The matrix, Winograd and window kernels against their definitions.
#include <math.h>

#include "kernels/harness.h"

// Has each row of the product read random rows of `a`, through a table.
static void gather_rows(trial *t, tn_product *p, const matrix *a) {
    p->taps = pick(t, 0, 3);
    p->a_table_taps = p->taps + pick(t, 0, 1);
    p->a_offset = a->columns - p->depth;
    int64_t count = tn_round_up(p->rows, TN_TILE_ROWS) * p->a_table_taps;
    const float **table = trial_allocate(t, count * sizeof(float *));
    p->a_zeros = trial_allocate(t, a->columns * sizeof(float));
    int64_t odds = pick(t, 0, 1) * 9; // Of padding.
    for (int64_t i = 0; i < count; i++)
        table[i] = pick(t, 0, odds) ? p->a_zeros : a->data + pick(t, 0, a->rows - 1) * a->stride;
    p->a_table = table;
}

static void reverse_rows(trial *t, tn_product *p) {
    int64_t *targets = trial_allocate(t, p->rows * sizeof(int64_t));
    for (int64_t row = 0; row < p->rows; row++)
        targets[row] = p->rows - 1 - row;
    p->c_rows = targets;
}

static double plain_dot(const tn_product *p, int64_t width, int64_t row, int64_t column) {
    double sum = 0;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        int64_t entry =
            (row / TN_TILE_ROWS * p->a_table_taps + tap) * TN_TILE_ROWS + row % TN_TILE_ROWS;
        const float *a = p->a_table ? p->a_table[entry] + p->a_offset : p->a + row * p->a_stride;
        for (int64_t k = 0; k < p->depth; k++)
            sum += (double)a[k] * p->b[(tap * p->depth + k) * width + column];
    }
    return sum;
}

static void matrix_product(trial *t) {
    const tn_kernels *kernels = t->kernels;
    tn_product p = {.rows = pick(t, 1, 2 * TN_TILE_ROWS + 1), .taps = 1};
    p.depth = pick(t, 1, 20);
    p.columns =
        tn_min(pick_around(t, kernels->lanes, kernels->panel / kernels->lanes), kernels->panel);
    matrix a = random_matrix(t, p.rows, p.depth + 2), c = random_matrix(t, p.rows, p.columns);
    p.a = a.data;
    p.a_stride = a.stride;
    p.c = c.data;
    p.c_stride = c.stride;
    if (pick(t, 0, 1))
        gather_rows(t, &p, &a);
    if (pick(t, 0, 3) == 0)
        reverse_rows(t, &p);
    int64_t width = tn_round_up(p.columns, kernels->lanes);
    p.upcoming = p.b = random_floats(t, p.taps * p.depth * width);
    p.upcoming_count = pick(t, 0, 1) * p.taps * p.depth * width;
    p.accumulate = pick(t, 0, 3) == 0;
    tn_epilogue epilogue = p.epilogue = random_epilogue(t, p.rows, p.columns);
    epilogue.bias = p.accumulate ? NULL : epilogue.bias;
    for (int64_t row = 0; row < p.rows; row++) {
        int64_t target = p.c_rows ? p.c_rows[row] : row;
        for (int64_t column = 0; column < p.columns; column++) {
            double *cell = &c.expected[target * c.stride + column];
            double sum = (p.accumulate ? *cell : 0) + plain_dot(&p, width, row, column);
            *cell = plain_epilogue(&epilogue, sum, target, column);
        }
    }
    kernels->multiply(&p);
    assert_expected(t, &c, 2e-6);
}

static int64_t stride_of(const tn_winograd *job) {
    return job->points == TN_STRIDED_POINTS ? 2 : 1;
}

// One channel of one output pixel of a convolution that keeps the channels apart.
static double plain_window(const tn_winograd *in, const tn_winograd *out, const float *weights,
                           int64_t pixel, int64_t channel) {
    int64_t image = pixel / out->width / out->height;
    double sum = 0;
    for (int64_t tap = 0; tap < (int64_t)in->kernel * in->kernel; tap++) {
        int64_t y =
            pixel / out->width % out->height * stride_of(in) - in->pad_top + tap / in->kernel;
        int64_t x = pixel % out->width * stride_of(in) - in->pad_left + tap % in->kernel;
        if (y >= 0 && y < in->height && x >= 0 && x < in->width)
            sum +=
                (double)weights[tap * in->channels + channel] *
                in->pixels[((image * in->height + y) * in->width + x) * in->pixel_stride + channel];
    }
    return sum;
}

static tn_winograd random_winograd_output(trial *t) {
    static const int transforms[][2] = {{4, 3}, {6, 3}, {8, 3},
                                        {6, 5}, {8, 5}, {TN_STRIDED_POINTS, 3}};
    const int *transform = transforms[t->number % TN_COUNT_OF(transforms)];
    int outputs = tn_winograd_outputs(transform[0], transform[1]);
    tn_winograd out = {transform[0], transform[1]};
    out.height = pick_around(t, outputs, 2);
    out.width = pick_around(t, outputs, 2);
    out.channels = pick_around(t, t->kernels->lanes, 2);
    out.tile_rows = tn_ceil_div(out.height, outputs);
    out.tile_columns = tn_ceil_div(out.width, outputs);
    out.tile_count = pick(t, 1, 2) * out.tile_rows * out.tile_columns;
    out.tile_stride = tn_round_up(out.channels, t->kernels->lanes);
    out.plane_stride = out.tile_count * out.tile_stride;
    out.planes = random_floats(t, out.plane_stride * out.points * out.points);
    return out;
}

// The three transforms, around a product by channel, make a depthwise convolution.
static void winograd_transforms(trial *t) {
    tn_winograd out = random_winograd_output(t), in = out;
    int64_t channels = out.channels, planes = (int64_t)in.points * in.points;
    int64_t images = out.tile_count / out.tile_rows / out.tile_columns;
    in.pad_top = pick(t, 0, in.kernel);
    in.pad_left = pick(t, 0, in.kernel);
    in.height = out.height * stride_of(&in) + pick(t, 0, in.kernel);
    in.width = out.width * stride_of(&in) + pick(t, 0, in.kernel);
    matrix input = random_matrix(t, images * in.height * in.width, channels);
    matrix output = random_matrix(t, images * out.height * out.width, channels);
    in.pixels = input.data;
    in.pixel_stride = input.stride;
    in.zeros = trial_allocate(t, channels * sizeof(float));
    out.pixels = output.data;
    out.pixel_stride = output.stride;
    out.epilogue = random_epilogue(t, output.rows, channels);
    const float *weights = random_floats(t, channels * in.kernel * in.kernel);
    float *transformed = random_floats(t, planes * channels);
    t->kernels->winograd_weights(in.points, in.kernel, weights, channels, transformed, channels,
                                 channels);
    t->kernels->winograd_input(&in);
    for (int64_t i = 0; i < planes * in.plane_stride; i++)
        if (i % in.tile_stride < channels)
            in.planes[i] *=
                transformed[tn_winograd_weight_plane(in.points, i / in.plane_stride) * channels +
                            i % in.tile_stride];
    t->kernels->winograd_output(&out);
    for (int64_t pixel = 0; pixel < output.rows; pixel++)
        for (int64_t c = 0; c < channels; c++)
            output.expected[pixel * output.stride + c] =
                plain_epilogue(&out.epilogue, plain_window(&in, &out, weights, pixel, c), pixel, c);
    assert_expected(t, &output, 1e-4);
}

static double plain_row_value(const tn_window_row *row, int64_t output, int64_t c) {
    double result = row->mode == TN_WINDOW_MAX ? -INFINITY : 0;
    for (int64_t i = 0; i < row->line_count * row->kernel; i++) {
        int64_t line = i / row->kernel, k = i % row->kernel;
        int64_t x = output * row->stride - row->pad + k * row->dilation;
        if (x < 0 || x >= row->input_width)
            continue;
        double value = row->lines[line][x * row->input_stride + c];
        value *= row->mode == TN_DEPTHWISE ? row->weights[line][k * row->channels + c] : 1;
        result = row->mode == TN_WINDOW_MAX ? fmax(result, value) : result + value;
    }
    return plain_epilogue(&row->epilogue, result, output, c);
}

static void window_rows(trial *t) {
    const float *lines[3], *weights[3];
    tn_window_row row = {pick(t, 0, 1) ? TN_DEPTHWISE : pick(t, TN_WINDOW_MAX, TN_WINDOW_SUM),
                         lines, weights};
    row.line_count = pick(t, 0, 3);
    row.kernel = pick(t, 0, 1) ? 3 : pick(t, 1, 7);
    row.stride = pick(t, 0, 1) ? 1 : pick(t, 2, 3);
    row.dilation = pick(t, 0, 3) ? 1 : 2;
    row.pad = pick(t, 0, row.kernel);
    row.output_width = pick(t, 1, 26);
    row.input_width = tn_max(1, row.output_width * row.stride + pick(t, -3, 3));
    if (pick(t, 0, 2) == 0) { // As most layers are padded.
        row.pad = row.kernel / 2;
        row.input_width = row.output_width * row.stride;
    }
    row.channels = pick_around(t, t->kernels->lanes, 2);
    matrix input = random_matrix(t, 3 * row.input_width, row.channels);
    matrix output = random_matrix(t, row.output_width, row.channels);
    for (int line = 0; line < 3; line++) {
        lines[line] = input.data + (line + t->number) % 3 * row.input_width * input.stride;
        weights[line] = random_floats(t, row.kernel * row.channels);
    }
    row.input_stride = input.stride;
    row.output = output.data;
    row.output_stride = output.stride;
    if (row.mode == TN_DEPTHWISE)
        row.epilogue = random_epilogue(t, row.output_width, row.channels);
    t->kernels->window_row(&row);
    for (int64_t x = 0; x < row.output_width; x++)
        for (int64_t c = 0; c < row.channels; c++)
            output.expected[x * output.stride + c] = plain_row_value(&row, x, c);
    assert_expected(t, &output, 2e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(matrix_product, 1500),
        KERNEL_TEST(winograd_transforms, 120),
        KERNEL_TEST(window_rows, 2000),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
