// The page: the embedded files, around the scene as JSON.
#include <math.h>

#include "view/details.h"
#include "view/scene.h"
#include "view/words.h"

// Like the other fields it follows an earlier one. NULL leaves it out.
static void write_field(FILE *stream, const char *key, const char *text) {
    if (!text)
        return;
    fprintf(stream, ",\"%s\":", key);
    tn_words_write_json(stream, text);
}

static const char *comma(size_t index) {
    return index ? "," : "";
}

static void write_ints(FILE *stream, const char *key, const int *values, int count) {
    fprintf(stream, ",\"%s\":[", key);
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%d", comma(i), values[i]);
    fputc(']', stream);
}

static void write_group(FILE *stream, const tn_box *box) {
    const tn_group *group = box->group;
    fprintf(stream, ",\"group\":{\"open\":%s,\"count\":%d,\"header\":%d,\"rows\":%d,\"slots\":[",
            group->open ? "true" : "false", box->node_count, group->header, group->row_count);
    for (size_t i = 0; i < group->slots.count; i++) {
        const tn_slot *slot = &group->slots.items[i];
        fprintf(stream, "%s[%d,%d,%d]", comma(i), slot->row, slot->x,
                slot->box ? slot->box->index : -1);
    }
    fputc(']', stream);
    write_ints(stream, "entries", group->entries.slots, group->entries.count);
    write_ints(stream, "exits", group->exits.slots, group->exits.count);
    fputs(",\"edges\":[", stream);
    for (size_t i = 0; i < group->edges.count; i++) {
        const tn_edge *edge = &group->edges.items[i];
        fprintf(stream, "%s{\"value\":%d,\"exit\":%d,\"entry\":%d,\"dx\":%d", comma(i),
                edge->flow->index, edge->from ? edge->exit : -1, edge->to ? edge->entry : -1,
                edge->dx);
        write_ints(stream, "path", edge->path, edge->length);
        fputc('}', stream);
    }
    fputs("]}", stream);
}

static void write_flow_index(FILE *stream, const tn_side *side, size_t position,
                             const tenon_value *value) {
    fprintf(stream, "%s%d", comma(position), value ? tn_side_flow(side, value)->index : -1);
}

static void write_node(FILE *stream, const tn_side *side, const tenon_node *node) {
    const char *domain = tenon_node_domain(node), *module = tenon_node_module(node);
    tn_phrase op = {""};
    tn_phrase_append(&op, "%s%s%s", domain, *domain ? "::" : "", tenon_node_op(node));
    write_field(stream, "op", op.text);
    write_field(stream, "module", *module ? module : NULL);
    fputs(",\"attributes\":", stream);
    tn_write_attributes(stream, node);
    fputs(",\"inputs\":[", stream);
    for (size_t i = 0; i < tenon_node_input_count(node); i++)
        write_flow_index(stream, side, i, tenon_node_input(node, i));
    fputs("],\"outputs\":[", stream);
    for (size_t i = 0; i < tenon_node_output_count(node); i++)
        write_flow_index(stream, side, i, tenon_node_output(node, i));
    fputc(']', stream);
}

static void write_marks(FILE *stream, const tn_box *box) {
    if (box->mark != TN_UNMARKED)
        write_field(stream, "change", tn_families[TN_FAMILY_ADDED + box->mark].name);
    write_field(stream, "pass", box->pass);
    write_field(stream, "why", box->why);
    if (tn_box_changes_inside(box))
        write_ints(stream, "holds", box->holds, TN_UNMARKED);
    if (box->twin)
        fprintf(stream, ",\"twin\":%d", box->twin->index);
    if (box->shaded) // With no decimal point, which would depend on the locale.
        fprintf(stream, ",\"shade\":%lde-3", lround(1000 * box->shade));
}

static void write_box(FILE *stream, const tn_side *side, const tn_box *box) {
    static const char *const kinds[] = {"input",  "output", "node",    "root", "module",
                                        "region", "run",    "control", "body"};
    fprintf(stream, "{\"parent\":%d,\"w\":%d,\"h\":%d,\"room\":%d",
            box->parent ? box->parent->index : -1, box->width, box->height, box->room);
    write_field(stream, "kind", kinds[box->kind]);
    write_field(stream, "name", box->name);
    write_field(stream, "family", tn_families[box->family].name);
    write_field(stream, "title", box->title);
    write_field(stream, "subtitle", box->subtitle);
    write_field(stream, "note", box->note);
    write_field(stream, "shape", box->shape);
    write_marks(stream, box);
    if (box->flow)
        write_ints(stream, box->kind == TN_BOX_INPUT ? "outputs" : "inputs", &box->flow->index, 1);
    if (box->node)
        write_node(stream, side, box->node);
    if (box->group)
        write_group(stream, box);
    fputc('}', stream);
}

static tn_phrase type_of(const tn_flow *flow) {
    const tenon_tensor *constant = flow->constant;
    tn_phrase type = {""};
    tn_phrase_append(
        &type, "%s",
        tenon_dtype_name(constant ? tenon_tensor_dtype(constant) : tenon_value_dtype(flow->value)));
    if (constant)
        tn_phrase_append(&type, "[%s]", tn_words_tensor_dims(constant, ",").text);
    else if (tenon_value_rank(flow->value) >= 0)
        tn_phrase_append(&type, "[%s]", tn_words_value_dims(flow->value, ",").text);
    return type;
}

static void write_flow(FILE *stream, const tn_flow *flow) {
    fputs("{\"name\":", stream);
    tn_words_write_json(stream, tenon_value_name(flow->value));
    write_field(stream, "type", type_of(flow).text);
    if (flow->from)
        fprintf(stream, ",\"from\":%d", flow->from->index);
    if (flow->constant) {
        fputs(",\"stats\":", stream);
        tn_write_statistics(stream, flow->constant);
    }
    fputc('}', stream);
}

static void write_side(FILE *stream, const tn_side *side) {
    fputs("{\"metadata\":", stream);
    tn_write_metadata(stream, side->model);
    write_field(stream, "title", side->title);
    write_field(stream, "caption", side->caption);
    fputs(",\"boxes\":[", stream);
    for (size_t i = 0; i < side->boxes.count; i++) {
        fprintf(stream, "%s\n", comma(i));
        write_box(stream, side, side->boxes.items[i]);
    }
    fputs("],\"values\":[", stream);
    for (size_t i = 0; i < side->flows.count; i++) {
        fprintf(stream, "%s\n", comma(i));
        write_flow(stream, side->flows.items[i]);
    }
    fputs("]}", stream);
}

static void write_scene(FILE *stream, const tn_scene *scene) {
    fputs("{\"families\":{", stream);
    for (const tn_family_row *row = tn_families; row < tn_families + TN_FAMILY_COUNT; row++)
        fprintf(stream, "%s\"%s\":[\"#%06x\",\"#%06x\",\"#%06x\",\"#%06x\"]",
                comma(row - tn_families), row->name, row->fill, row->line, row->dark_fill,
                row->dark_line);
    fputc('}', stream);
    write_field(stream, "title", scene->title);
    write_field(stream, "shading", scene->shading);
    for (size_t i = 0; i < scene->summary.count; i++) {
        fputs(i ? "," : ",\"summary\":[", stream);
        tn_words_write_json(stream, scene->summary.items[i]);
    }
    fputs(scene->summary.count ? "],\"sides\":[" : ",\"sides\":[", stream);
    for (int i = 0; i < scene->side_count; i++) {
        fputs(comma(i), stream);
        write_side(stream, &scene->sides[i]);
    }
    fputs("]}", stream);
}

#include "page.inc" // page_html, page_css and page_js

static bool take(const char **text, const char *marker) {
    bool found = strncmp(*text, marker, strlen(marker)) == 0;
    *text += found ? strlen(marker) : 0;
    return found;
}

void tn_scene_write_html(const tn_scene *scene, FILE *stream) {
    for (const char *text = page_html; *text;) {
        if (take(&text, "/*STYLE*/"))
            fputs(page_css, stream);
        else if (take(&text, "/*SCRIPT*/"))
            fputs(page_js, stream);
        else if (take(&text, "/*SCENE*/"))
            write_scene(stream, scene);
        else
            fputc(*text++, stream);
    }
}
