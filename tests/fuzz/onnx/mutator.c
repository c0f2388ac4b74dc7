// libFuzzer's mutations seldom leave a protobuf whole. These change one field, however deep it
// lies, and mend the lengths of the messages around it.
#include "edits.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

static sites own_sites, other_sites;

static void find_sites(sites *found, tn_bytes message, tn_part part) {
    TN_EACH_FIELD (field, message, 0) {
        if (found->count == TN_COUNT_OF(found->items))
            return;
        found->items[found->count++] = (site){field, part};
        if (tn_part_of(part, field.tag) < TN_PART_NAME)
            find_sites(found, field.contents, tn_part_of(part, field.tag));
    }
}

static tn_bytes survey(sites *found, const uint8_t *data, size_t size) {
    tn_bytes model = {(const char *)data, size};
    found->count = 0;
    find_sites(found, model, TN_PART_MODEL);
    return model;
}

// One field's change: a random one, or else the graft in its place or beside it.
typedef struct change {
    const site *at, *graft;
} change;

static void rewrite(editor *e, tn_bytes message, change c) {
    const char *place = c.at->field.whole.data;
    TN_EACH_FIELD (field, message, 0) {
        if (place < field.whole.data || place >= field.whole.data + field.whole.size) {
            tn_write_raw(&e->writer, field.whole);
        } else if (place != field.whole.data) {
            tn_opening opening = tn_write_open(&e->writer, field.tag);
            rewrite(e, field.contents, c);
            tn_write_close(&e->writer, opening);
        } else if (!c.graft) {
            editor_change(e, c.at);
        } else {
            tn_write_raw(&e->writer, editor_below(e, 3) ? (tn_bytes){0} : field.whole);
            tn_write_raw(&e->writer, c.graft->field.whole);
        }
    }
}

static tenon_status append(void *context, const void *data, size_t size) {
    uint8_t **end = context;
    tn_copy(*end, data, size);
    *end += size;
    return TENON_OK;
}

// The size of the result, or 0 if it does not fit.
static size_t apply(editor *e, tn_bytes model, change c, uint8_t *out, size_t max_size) {
    rewrite(e, model, c);
    bool sent = e->writer.size <= max_size && tn_writer_send(&e->writer, append, &out) == TENON_OK;
    size_t size = sent ? e->writer.size : 0;
    tn_writer_free(&e->writer);
    return size;
}

static bool is_any(const site *s, const site *unused) {
    (void)s, (void)unused;
    return true;
}

// Most fields are names and wrappers. These are the ones that operators and kernels go by.
static bool steers_operators(const site *s, const site *unused) {
    (void)unused;
    tn_part part = tn_part_of(s->owner, s->field.tag);
    if (s->owner == TN_PART_ATTRIBUTE)
        return part != TN_PART_NAME && part != TN_PART_GRAPH && s->field.tag != TN_ATTRIBUTE_KIND;
    return part == TN_PART_TENSOR || part == TN_PART_NODE || s->owner == TN_PART_DIM;
}

static bool has_same_role(const site *s, const site *like) {
    return s->owner == like->owner && s->field.tag == like->field.tag;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    editor e = {.seed = seed, .model = &own_sites};
    tn_bytes model = survey(&own_sites, data, size);
    const site *at =
        editor_pick(&e, &own_sites, editor_below(&e, 4) ? steers_operators : is_any, NULL);
    size_t changed =
        at && editor_below(&e, 32) ? apply(&e, model, (change){at}, data, max_size) : 0;
    return changed ? changed : LLVMFuzzerMutate(data, size, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed) {
    editor e = {.seed = seed, .model = &own_sites};
    tn_bytes model = survey(&own_sites, data, size);
    survey(&other_sites, other, other_size);
    const site *at = editor_pick(&e, &own_sites, is_any, NULL);
    const site *graft = at ? editor_pick(&e, &other_sites, has_same_role, at) : NULL;
    return graft ? apply(&e, model, (change){at, graft}, out, max_size) : 0;
}
