#include "recipe/fields.h"

#include "base/size.h"

const char *const tn_standard_field_names[] = {"boxes", "scores", "classes", "masks", "keypoints"};

static tn_field_role role_of(const char *name) {
    for (int role = 0; role < TN_STANDARD_FIELDS; role++)
        if (tn_equal(tn_standard_field_names[role], name))
            return role;
    return tn_equal(name, "_") ? TN_FIELD_IGNORED : TN_FIELD_OWN;
}

tn_field tn_fields_at(const tn_fields *fields, size_t index) {
    const char *name = fields->text + fields->items[index].name;
    return (tn_field){name, fields->text + fields->items[index].output, role_of(name)};
}

bool tn_fields_name_output(const tn_fields *fields, const char *output) {
    for (size_t i = 0; i < fields->count; i++)
        if (tn_equal(fields->text + fields->items[i].output, output))
            return true;
    return false;
}

static bool is_name(const char *text) {
    size_t length = 0;
    while (*text && (length = tn_utf8_length(text)))
        text += length;
    return length;
}

static tenon_status check_name(const tn_fields *fields, const char *name) {
    // An object in JSON has these keys beside the model's own.
    static const char *const taken[] = {"box",  "score", "class",       "label",
                                        "mask", "box3d", "rotated_box", "rotated_boxes"};
    if (!is_name(name))
        return tn_bad_argument("'%s' is not a field's name; write such as boxes=out0,depth=out1",
                               name);
    for (size_t i = 0; i < TN_COUNT_OF(taken); i++)
        if (tn_equal(taken[i], name))
            return tn_bad_argument("'%s' is a name that results already use; write boxes, scores, "
                                   "classes, masks, keypoints, or a name of your own",
                                   name);
    for (size_t i = 0; i < fields->count && role_of(name) != TN_FIELD_IGNORED; i++)
        if (tn_equal(tn_fields_at(fields, i).name, name))
            return tn_bad_argument("'%s' comes twice", name);
    return TENON_OK;
}

static tenon_status add_entry(tn_fields *fields, char *entry) {
    const char *name = tn_trim(strsep(&entry, "=")), *output = entry ? tn_trim(entry) : name;
    TN_TRY(check_name(fields, name));
    if (!*output)
        return tn_bad_argument("'%s' needs an output's name after its '='", name);
    if (fields->count == TN_MAX_FIELDS)
        return tn_bad_argument("there may be at most %d", TN_MAX_FIELDS);
    fields->items[fields->count].name = (uint16_t)(name - fields->text);
    fields->items[fields->count++].output = (uint16_t)(output - fields->text);
    return TENON_OK;
}

tenon_status tn_fields_parse(const char *text, tn_fields *fields) {
    if (strlen(text) >= sizeof fields->text)
        return tn_bad_argument("the list may have at most %zu bytes", sizeof fields->text - 1);
    fields->count = 0;
    for (char *rest = memcpy(fields->text, text, strlen(text) + 1); rest;)
        TN_TRY(add_entry(fields, strsep(&rest, ",")));
    return TENON_OK;
}
