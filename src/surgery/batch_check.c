#include "surgery/batch_check.h"

#include <math.h>
#include <tenon/bench.h>

#include "inspect/verify.h"

// A batch repeats this many different items: the given one, if there is one, and seeded ones.
enum { ITEMS = 3, DYNAMIC_SIZE = 3, SEED = 1000 };

typedef struct checker {
    tn_editing *editing;
    const tn_batch_trail *trail;
    tn_side original, edited;
    int64_t size;              // Of the batch that is run.
    tn_tensors batch, answers; // The edited model's inputs, and what it should give.
    tn_arena arena;
} checker;

// Copies one item between two tensors whose batches lie in the same place.
static void copy_item(const tenon_tensor *from, int64_t from_size, int64_t from_item,
                      tenon_tensor *to, int64_t to_size, int64_t to_item, int64_t blocks) {
    size_t bytes = blocks ? from->bytes / (size_t)(blocks * from_size) : 0;
    for (int64_t block = 0; block < blocks; block++)
        tn_copy((char *)to->data + (size_t)(block * to_size + to_item) * bytes,
                (const char *)from->data + (size_t)(block * from_size + from_item) * bytes, bytes);
}

// Puts the first item of `from`, a batch of `from_size`, at every `step`th place of `*to`, a batch
// of `size`, from `first` on. What has no batch is shared.
static tenon_status spread_item(const tenon_tensor *from, int64_t from_size,
                                const tn_batch_place *place, int64_t size, int64_t first,
                                int64_t step, tenon_tensor **to) {
    if (!place->batched) {
        *to = *to ? *to : tn_tensor_retain(from);
        return TENON_OK;
    }
    tn_shape shape = from->shape;
    if (place->axis >= shape.rank || from_size < 1 || !tn_dim_is_number(place->outer))
        return tn_invalid("the items of a batch cannot be told apart in %s",
                          tn_shape_text(&shape).text);
    shape.dims[place->axis] = shape.dims[place->axis] / from_size * size;
    if (!*to)
        TN_TRY(tn_tensor_create(from->dtype, &shape, to));
    if (!tn_shape_equal(&shape, &(*to)->shape))
        return tn_invalid("the items of a batch give results of different shapes");
    int64_t blocks = tn_shape_product(&shape, 0, place->axis) * place->outer.size;
    for (int64_t item = first; item < size; item += step)
        copy_item(from, from_size, 0, *to, size, item, blocks);
    return TENON_OK;
}

// Adds an item to the batch, and its answer to the answers. Item 0 comes from `inputs`.
static tenon_status add_item(checker *c, const tn_tensors *inputs, int64_t item) {
    const tn_batch_trail *trail = c->trail;
    TN_SCOPED_TENSORS sources = {0};
    TN_SCOPED_TENSORS alone = {0};
    TN_SCOPED_TENSORS results = {0};
    TN_TRY(tn_tensors_create(inputs->count, &sources));
    TN_TRY(tn_tensors_create(inputs->count, &alone));
    for (size_t i = 0; i < inputs->count; i++) {
        const tn_shape *shape = &inputs->items[i]->shape;
        if (item == 0 || !trail->inputs[i].batched)
            sources.items[i] = tn_tensor_retain(inputs->items[i]);
        else
            TN_TRY(tenon_tensor_sample(tenon_graph_input(c->original.first, i), shape->rank,
                                       shape->dims, SEED * (uint64_t)item + i, &sources.items[i]));
        int64_t size = shape->rank ? shape->dims[0] : 0;
        TN_TRY(spread_item(sources.items[i], size, &trail->inputs[i], trail->size, 0, 1,
                           &alone.items[i]));
        TN_TRY(spread_item(sources.items[i], size, &trail->inputs[i], c->size, item, ITEMS,
                           &c->batch.items[i]));
    }
    if (!trail->followed)
        return TENON_OK;
    TN_TRY(tn_side_run(&c->original, &alone, &results));
    for (size_t i = 0; i < results.count; i++)
        TN_TRY(spread_item(results.items[i], trail->size, &trail->outputs[i], c->size, item, ITEMS,
                           &c->answers.items[i]));
    return TENON_OK;
}

// Where the items cannot be found in the outputs, the original takes the whole batch too.
static tenon_status find_answers(checker *c, const tn_tensors *inputs) {
    tn_tensors_free(&c->batch);
    tn_tensors_free(&c->answers);
    TN_TRY(tn_tensors_create(inputs->count, &c->batch));
    if (c->trail->followed)
        TN_TRY(tn_tensors_create(tenon_graph_output_count(c->original.first), &c->answers));
    for (int64_t item = 0; item < ITEMS && item < c->size; item++)
        TN_TRY(add_item(c, inputs, item));
    return c->trail->followed ? TENON_OK : tn_side_run(&c->original, &c->batch, &c->answers);
}

// Uses the given inputs, or else the first seeded size that the original takes.
static tenon_status prepare(checker *c, const tenon_edit_options *given) {
    tenon_verify_options options = {sizeof options, .feeds = given->feeds,
                                    .feed_count = given->feed_count};
    tn_input_source source = {c->original.first, c->original.first, &options};
    size_t trials;
    TN_TRY(tn_count_given_trials(&source, &trials));
    TN_TRY(tn_side_compile(&c->original));
    tenon_status status = TENON_OK;
    for (size_t size = 0; size < (trials ? 1 : TN_TRIAL_SIZES); size++) {
        TN_SCOPED_TENSORS inputs = {0};
        bool seeded;
        TN_TRY(trials ? tn_make_given_inputs(&source, 0, &inputs, &seeded)
                      : tn_make_seeded_inputs(&source, size, &inputs));
        status = find_answers(c, &inputs);
        if (status == TENON_OK || tn_is_interruption(status))
            break;
    }
    return status;
}

static tenon_status compare(checker *c) {
    TN_SCOPED_TENSORS got = {0};
    tenon_status status = tn_side_run(&c->edited, &c->batch, &got);
    if (status != TENON_OK)
        return tn_is_interruption(status)
                   ? status
                   : tn_within(TENON_ERROR_MISMATCH, "the converted model fails on a batch of %lld",
                               (long long)c->size);
    double tolerance =
        fmax(tn_default_tolerance(c->original.model), tn_default_tolerance(c->edited.model));
    bool agrees = false;
    for (size_t i = 0; i < got.count; i++) {
        tenon_output_check check = {0};
        TN_TRY(tn_compare_tensors(&c->arena, c->answers.items[i], got.items[i], tolerance, &check));
        if (check.verdict == TENON_VERDICT_DIFFER)
            return tn_fail(TENON_ERROR_MISMATCH,
                           "converting changed the results: in a batch of %lld, output '%s' %s",
                           (long long)c->size, tenon_graph_output(c->original.first, i)->name,
                           check.reason);
        agrees |= check.verdict == TENON_VERDICT_AGREE && tn_dtype_is_float(got.items[i]->dtype);
        agrees |= check.verdict == TENON_VERDICT_AGREE && got.count == 1;
    }
    if (!agrees)
        return tn_edit_warn(c->editing, "not verified, as the check was inconclusive; give it a "
                                        "real input");
    tn_edit_set_verified(c->editing);
    return tn_edit_note(c->editing, "verified for a batch of %lld%s", (long long)c->size,
                        c->trail->followed ? ", against each item alone" : "");
}

tenon_status tn_check_batch(tn_editing *editing, const tenon_model *original,
                            const tn_batch_trail *trail, const tenon_edit_options *options) {
    tenon_session_options session = {sizeof session};
    int64_t size = tenon_value_dim(tenon_graph_input(editing->model->graph, 0), 0);
    checker c = {editing,
                 trail,
                 {original, original->graph, session, editing->cancel},
                 {editing->model, original->graph, session, editing->cancel},
                 size >= 0 ? size : DYNAMIC_SIZE + (trail->size == DYNAMIC_SIZE)};
    tenon_status status = prepare(&c, options);
    bool bad_feed = status == TENON_ERROR_ARGUMENT && options->feed_count;
    if (status == TENON_OK)
        status = compare(&c);
    else if (!bad_feed && !tn_is_interruption(status))
        status = tn_edit_warn_cannot_run(editing);
    tenon_session_free(c.original.session);
    tenon_session_free(c.edited.session);
    tn_tensors_free(&c.batch);
    tn_tensors_free(&c.answers);
    tn_arena_free(&c.arena);
    return status;
}
