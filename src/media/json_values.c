#include "media/json_values.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "media/json_text.h"

json_t *tn_json_rounded(double value, int steps) {
    return tn_json_number(round(value * steps) / steps);
}

// ---- Masks

// The lengths of the runs of zeros and of ones in turn, down each column from the left.
typedef struct run_coder {
    TN_ARRAY(char) text;
    int64_t count, start; // Of the runs written, and of the one that is open.
    int64_t earlier[2];   // The last run of zeros, and of ones.
} run_coder;

// From the fourth run on, the difference from the last of its kind is written. A number is five
// bits to a character, lowest first, and signed; a sixth bit says that more follow.
static tenon_status end_run(run_coder *coder, int64_t position) {
    int64_t length = position - coder->start, *earlier = &coder->earlier[coder->count % 2];
    int64_t value = coder->count > 2 ? length - *earlier : length;
    *earlier = length;
    coder->start = position;
    coder->count++;
    for (bool more = true; more;) {
        int bits = (int)(value & 31);
        value >>= 5;
        more = value != (bits & 16 ? -1 : 0);
        TN_TRY(tn_array_push(NULL, &coder->text, (char)('0' + bits + (more ? 32 : 0))));
    }
    return TENON_OK;
}

typedef struct bounds {
    int64_t left, top, right, bottom; // All inclusive.
} bounds;

static bounds bounds_of(const uint8_t *mask, int width, int height) {
    bounds found = {width, height, -1, -1};
    for (int64_t y = 0; y < height; y++) {
        const uint8_t *row = mask + y * width, *first = memchr(row, 1, width);
        if (first)
            found = (bounds){tn_min(found.left, first - row), tn_min(found.top, y),
                             tn_max(found.right, (const uint8_t *)memrchr(row, 1, width) - row), y};
    }
    return found;
}

// Reading down columns is slow, so only the part that holds ones is read that way.
static tenon_status code_runs(run_coder *coder, const uint8_t *mask, int width, int height) {
    bounds part = bounds_of(mask, width, height);
    bool is_whole_height = part.top == 0 && part.bottom == height - 1;
    for (int64_t x = part.left; x <= part.right; x++) {
        for (int64_t y = part.top; y <= part.bottom; y++)
            if ((mask[y * width + x] != 0) != (coder->count & 1))
                TN_TRY(end_run(coder, x * height + y));
        if (coder->count & 1 && (!is_whole_height || x == part.right))
            TN_TRY(end_run(coder, x * height + part.bottom + 1));
    }
    int64_t end = (int64_t)width * height;
    return coder->start < end ? end_run(coder, end) : TENON_OK;
}

json_t *tn_json_mask(const uint8_t *mask, int width, int height) {
    run_coder coder = {0};
    json_t *coded = code_runs(&coder, mask, width, height) == TENON_OK
                        ? json_pack("{s[ii] ss%}", "size", height, width, "counts",
                                    coder.text.items, coder.text.count)
                        : NULL;
    tn_free(coder.text.items);
    return coded;
}

// ---- Tensors

// The number with the fewest digits that is the same float32, so that 0.1 is written as 0.1.
static double shortest(float value) {
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            break;
    }
    return strtod(text, NULL);
}

static tenon_dtype widest_of_kind(tenon_dtype dtype) {
    switch (dtype) {
    case TENON_FLOAT16:
    case TENON_BFLOAT16:
    case TENON_FLOAT32: return TENON_FLOAT32;
    case TENON_BOOL:
    case TENON_FLOAT64:
    case TENON_UINT64: return dtype;
    default: return TENON_INT64;
    }
}

static json_t *element(const tenon_tensor *wide, size_t index) {
    const void *data = tenon_tensor_data(wide);
    switch (tenon_tensor_dtype(wide)) {
    case TENON_BOOL: return json_boolean(((const uint8_t *)data)[index]);
    case TENON_FLOAT32: return tn_json_number(shortest(((const float *)data)[index]));
    case TENON_FLOAT64: return tn_json_number(((const double *)data)[index]);
    case TENON_INT64: return json_integer(((const int64_t *)data)[index]);
    default: break;
    }
    uint64_t value = ((const uint64_t *)data)[index];
    return value > INT64_MAX ? json_real((double)value) : json_integer((json_int_t)value);
}

// `index` counts the items of the axes before `axis`.
static json_t *nested(const tenon_tensor *wide, size_t axis, size_t index) {
    if (axis == tenon_tensor_rank(wide))
        return element(wide, index);
    size_t length = tenon_tensor_dims(wide)[axis];
    json_t *list = json_array();
    for (size_t i = 0; i < length; i++)
        if (json_array_append_new(list, nested(wide, axis + 1, index * length + i))) {
            json_decref(list);
            return NULL;
        }
    return list;
}

json_t *tn_json_tensor(const tenon_tensor *tensor) {
    tenon_tensor *wide;
    if (tenon_tensor_convert(tensor, widest_of_kind(tenon_tensor_dtype(tensor)), &wide) != TENON_OK)
        return NULL;
    json_t *lists = nested(wide, 0, 0);
    tenon_tensor_free(wide);
    return lists;
}
