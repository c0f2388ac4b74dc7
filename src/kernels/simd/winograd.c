// Winograd's transforms, on a vector of channels at a time.
//
// A transform of n points evaluates polynomials at 0, at (n - 2) / 2 pairs of opposite numbers, and
// at infinity, in that order. Any kernel size r then gives n - r + 1 outputs. The pairs lie about
// 1, which keeps the rounding error low, and are exact in binary.
//
// At stride 2, a kernel's outer taps meet only the even pixels and its middle one only the odd. The
// even ones go through a transform for two taps, at 0, 1, -1, 2 and infinity, and the odd ones
// follow as they are.
#include "kernels/simd/activation.h"

enum { MAX_POINTS = TN_STRIDED_POINTS, MAX_PAIRS = 3, MAX_KERNEL = 5 };

TN_INLINE float root(int points, int pair) {
    if (points == 6)
        return pair == 0 ? 0.625f : 1.5f;
    return pair == 0 ? 1 : pair == 1 ? 2 : 0.5f;
}

// ---- Weights

static double point_at(int points, int index) {
    return index == 0 ? 0 : (index % 2 ? 1.0 : -1.0) * root(points, (index - 1) / 2);
}

// Row i evaluates the kernel at point i, over the product of that point's distances to the others.
static void weight_matrix(int points, int kernel, float matrix[MAX_POINTS][MAX_KERNEL]) {
    static const float strided[][MAX_KERNEL] = {
        {0.5f},    {-0.5f, 0, -0.5f}, {-1.0f / 6, 0, 1.0f / 6}, {1.0f / 6, 0, 1.0f / 3},
        {0, 0, 1}, {0, 1, 0}};
    if (points == TN_STRIDED_POINTS) {
        memcpy(matrix, strided, sizeof strided);
        return;
    }
    for (int i = 0; i < points - 1; i++) {
        double entry = 1;
        for (int j = 0; j < points - 1; j++)
            entry /= j == i ? 1 : point_at(points, i) - point_at(points, j);
        for (int k = 0; k < kernel; k++) {
            matrix[i][k] = (float)entry;
            entry *= point_at(points, i);
        }
    }
    for (int k = 0; k < kernel; k++)
        matrix[points - 1][k] = k == kernel - 1;
}

TN_INLINE void weight_vectors(int side, int kernel, float matrix[MAX_POINTS][MAX_KERNEL],
                              const float *weights, int64_t tap_stride, float *planes,
                              int64_t plane_stride, int64_t count) {
    for (int i = 0; i < side; i++) {
        float *line = planes + i * side * plane_stride;
        ALONG (count) {
            vec row[MAX_KERNEL] = {0};
            EACH (x, kernel)
                EACH (y, kernel)
                    row[x] += matrix[i][y] *
                              vec_load_some(weights + (y * kernel + x) * tap_stride + at, left);
            for (int j = 0; j < side; j++) {
                vec sum = {0};
                EACH (x, kernel)
                    sum += matrix[j][x] * row[x];
                vec_store_some(line + j * plane_stride + at, sum, left);
            }
        }
    }
}

static void transform_weights(int points, int kernel, const float *weights, int64_t tap_stride,
                              float *planes, int64_t plane_stride, int64_t count) {
    float matrix[MAX_POINTS][MAX_KERNEL];
    int side = tn_winograd_weights(points);
    weight_matrix(points, kernel, matrix);
    if (kernel == 3)
        weight_vectors(side, 3, matrix, weights, tap_stride, planes, plane_stride, count);
    else
        weight_vectors(side, 5, matrix, weights, tap_stride, planes, plane_stride, count);
}

// ---- One axis

// Applies to d[0], d[2], d[4] ... the coefficients of the product of (y - root^2) over the pairs,
// leaving out the pair `skipped`.
TN_INLINE vec apply_polynomial(int points, int skipped, const vec *d) {
    float coefficients[MAX_PAIRS + 1] = {1};
    int degree = 0;
    EACH (pair, points / 2 - 1) {
        if (pair == skipped)
            continue;
        float square = root(points, pair) * root(points, pair);
        EACH (i, MAX_PAIRS)
            coefficients[MAX_PAIRS - i] -= square * coefficients[MAX_PAIRS - i - 1];
        degree++;
    }
    vec sum = d[2 * degree];
    EACH (i, points / 2 - 1) {
        if (i < degree)
            sum += coefficients[i + 1] * d[2 * (degree - 1 - i)];
    }
    return sum;
}

TN_INLINE void strided_input_axis(const vec *d, vec *out) {
    out[3] = d[6] - d[2];
    out[0] = 2 * (d[0] - d[4]) + out[3];
    out[1] = d[6] - d[4] - 2 * d[2];
    out[2] = d[6] - 3 * d[4] + 2 * d[2];
    out[4] = d[8] - d[4] - 2 * out[3];
    EACH (i, 4)
        out[5 + i] = d[2 * i + 1];
}

TN_INLINE void strided_output_axis(const vec *m, vec *out) {
    vec sum = m[1] + m[2], difference = m[1] - m[2];
    out[0] = m[0] + m[5] + (sum + m[3]);
    out[1] = m[6] + (difference + 2 * m[3]);
    out[2] = m[7] + (sum + 4 * m[3]);
    out[3] = m[4] + m[8] + (difference + 8 * m[3]);
}

TN_INLINE void input_axis(int points, const vec *d, vec *out) {
    if (points == TN_STRIDED_POINTS) {
        strided_input_axis(d, out);
        return;
    }
    out[0] = apply_polynomial(points, -1, d);
    EACH (pair, points / 2 - 1) {
        vec even = apply_polynomial(points, pair, d + 2),
            odd = apply_polynomial(points, pair, d + 1);
        out[2 * pair + 1] = even + root(points, pair) * odd;
        out[2 * pair + 2] = even - root(points, pair) * odd;
    }
    out[points - 1] = apply_polynomial(points, -1, d + 1);
}

TN_INLINE void output_axis(int points, int outputs, const vec *m, vec *out) {
    if (points == TN_STRIDED_POINTS) {
        strided_output_axis(m, out);
        return;
    }
    EACH (pair, points / 2 - 1) {
        vec sum = m[2 * pair + 1] + m[2 * pair + 2], difference = m[2 * pair + 1] - m[2 * pair + 2];
        float power = 1;
        EACH (i, outputs) {
            vec term = power * (i % 2 ? difference : sum);
            out[i] = pair ? out[i] + term : term;
            power *= root(points, pair);
        }
    }
    out[0] += m[0];
    out[outputs - 1] += m[points - 1];
}

// ---- Tiles

typedef struct tile_place {
    int64_t image_start, top, left; // A pixel's index, and the first output's position.
} tile_place;

static tile_place place_of(const tn_winograd *job, int64_t tile) {
    tile = job->chosen ? job->chosen[tile] : tile;
    int64_t outputs = tn_winograd_outputs(job->points, job->kernel), row = tile / job->tile_columns;
    return (tile_place){row / job->tile_rows * job->height * job->width,
                        row % job->tile_rows * outputs, tile % job->tile_columns * outputs};
}

// `pixels` is [x][y], in the order of reading.
TN_INLINE void input_vector(int points, const float *const *pixels, int64_t channel, int64_t lanes,
                            float *planes, int64_t plane_stride) {
    vec half[MAX_POINTS][MAX_POINTS], line[MAX_POINTS], done[MAX_POINTS];
    for (int x = 0; x < points; x++) {
        EACH (y, points)
            line[y] = vec_load_some(pixels[x * points + y] + channel, lanes);
        input_axis(points, line, done);
        EACH (y, points)
            half[y][x] = done[y];
    }
    for (int y = 0; y < points; y++) {
        input_axis(points, half[y], done);
        EACH (x, points)
            vec_store(planes + (y * points + x) * plane_stride + channel, done[x]);
    }
}

TN_INLINE void input_tiles(tn_winograd job, int points) {
    for (int64_t tile = 0; tile < job.tile_count; tile++) {
        tile_place place = place_of(&job, job.first_tile + tile);
        const float *pixels[MAX_POINTS * MAX_POINTS];
        for (int y = 0; y < points; y++) {
            int64_t stride = points == TN_STRIDED_POINTS ? 2 : 1;
            int64_t row = place.top * stride - job.pad_top + y,
                    left = place.left * stride - job.pad_left;
            uint64_t width = row >= 0 && row < job.height ? job.width : 0;
            int64_t start = place.image_start + row * job.width + left;
            EACH (x, points) {
                pixels[x * points + y] = (uint64_t)(left + x) < width
                                             ? job.pixels + (start + x) * job.pixel_stride
                                             : job.zeros;
            }
        }
        float *planes = job.planes + tile * job.tile_stride;
        int64_t channel = 0;
        for (; channel + LANES <= job.channels; channel += LANES)
            input_vector(points, pixels, channel, LANES, planes, job.plane_stride);
        if (channel < job.channels)
            input_vector(points, pixels, channel, job.channels - channel, planes, job.plane_stride);
    }
}

// The part of a tile that lies inside the image.
typedef struct tile_output {
    float *pixels;
    const float *residual;
    int64_t rows, columns;
} tile_output;

TN_INLINE void output_vector(const tn_winograd *job, int points, int outputs, const float *planes,
                             tile_output tile, int64_t channel, int64_t lanes) {
    const tn_epilogue *epilogue = &job->epilogue;
    vec half[MAX_POINTS][MAX_POINTS], line[MAX_POINTS], done[MAX_POINTS];
    vec bias = epilogue->bias ? vec_load_some(epilogue->bias + channel, lanes) : (vec){0};
    for (int x = 0; x < points; x++) {
        EACH (y, points)
            line[y] = vec_load(planes + (y * points + x) * job->plane_stride + channel);
        output_axis(points, outputs, line, done);
        EACH (y, outputs)
            half[y][x] = done[y];
    }
    for (int y = 0; y < tile.rows; y++) {
        output_axis(points, outputs, half[y], done);
        EACH (x, outputs) {
            if (x >= tile.columns)
                continue;
            int64_t pixel = y * job->width + x;
            const float *residual =
                tile.residual ? tile.residual + pixel * epilogue->residual_stride + channel : NULL;
            vec_store_some(tile.pixels + pixel * job->pixel_stride + channel,
                           vec_finish(done[x] + bias, epilogue, residual, lanes), lanes);
        }
    }
}

static void finish_tile(const tn_winograd *job, tile_output tile) {
    for (int64_t y = 0; y < tile.rows; y++) {
        int64_t pixel = y * job->width;
        finish_rows(tile.pixels + pixel * job->pixel_stride, tile.columns, job->channels,
                    job->pixel_stride, &job->epilogue,
                    tile.residual ? tile.residual + pixel * job->epilogue.residual_stride : NULL);
    }
}

TN_INLINE void output_tiles(const tn_winograd *shared, int points, int outputs) {
    const tn_winograd job = *shared; // A copy, which the stores cannot alias.
    for (int64_t index = 0; index < job.tile_count; index++) {
        tile_place place = place_of(&job, job.first_tile + index);
        int64_t pixel = place.image_start + place.top * job.width + place.left;
        const float *residual = job.epilogue.residual,
                    *planes = job.planes + index * job.tile_stride;
        tile_output tile = {job.pixels + pixel * job.pixel_stride,
                            residual ? residual + pixel * job.epilogue.residual_stride : NULL,
                            tn_min(outputs, job.height - place.top),
                            tn_min(outputs, job.width - place.left)};
        int64_t channel = 0;
        for (; channel + LANES <= job.channels; channel += LANES)
            output_vector(&job, points, outputs, planes, tile, channel, LANES);
        if (channel < job.channels)
            output_vector(&job, points, outputs, planes, tile, channel, job.channels - channel);
        if (needs_second_pass(&job.epilogue))
            finish_tile(shared, tile);
    }
}

static void transform_input(const tn_winograd *job) {
    switch (job->points) {
    case 4: input_tiles(*job, 4); break;
    case 6: input_tiles(*job, 6); break;
    case 8: input_tiles(*job, 8); break;
    default: input_tiles(*job, TN_STRIDED_POINTS);
    }
}

static void transform_output(const tn_winograd *job) {
    switch (10 * job->points + job->kernel) {
    case 43: output_tiles(job, 4, 2); break;
    case 63: output_tiles(job, 6, 4); break;
    case 83: output_tiles(job, 8, 6); break;
    case 93: output_tiles(job, TN_STRIDED_POINTS, 4); break;
    case 65: output_tiles(job, 6, 2); break;
    default: output_tiles(job, 8, 4);
    }
}

void TN_BUILT(tn_fill_winograd)(tn_kernels *kernels) {
    kernels->winograd_weights = transform_weights;
    kernels->winograd_input = transform_input;
    kernels->winograd_output = transform_output;
}
