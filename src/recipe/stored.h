// The recipe that a file carries, among keys and values of text: ONNX metadata, or an engine's.
//
// Format 1 is promised for ever. "tenon.format" is "1", and "tenon.<key>" holds each key's value in
// force, so that presets and defaults may change. A key that is added later must have a default
// that does what Tenon did without it. Names with a further dot are no part of the recipe.
#ifndef TN_RECIPE_STORED_H
#define TN_RECIPE_STORED_H

#include <tenon/graph.h>

#include "recipe/recipe.h"

#define TN_STORED_PREFIX "tenon."
#define TN_FORMAT_KEY TN_STORED_PREFIX "format"

// Present once an edit has made the exporter's own metadata untrue.
#define TN_EXPORTER_OUTDATED_KEY "tenon.exporter.outdated"

// Which outputs hold the fields of the Instances that a model returned, spelt as the key "fields".
#define TN_EXPORTED_FIELDS_KEY TN_STORED_PREFIX "instances.fields"

// Present while a model has the NMS that Tenon attached.
#define TN_ATTACHED_NMS_KEY "tenon.nms.output0"

// A model's metadata as a list, which the caller frees, and which borrows the strings.
tenon_status tn_metadata_list(const tenon_model *model, tn_entry **metadata);

// ---- Tenon's own

// Whether there is a stored recipe, be it readable or not.
bool tn_stored_is_present(const tn_entry *metadata);

// Fills an empty recipe, and checks that it is complete.
tenon_status tn_stored_read(const tn_entry *metadata, tenon_recipe *recipe);

// Replaces a model's stored recipe with one that is spelt out, or with none if that is NULL.
tenon_status tn_stored_replace(tenon_model *model, const tenon_recipe *recipe);

// ---- An exporter's

// Fills an empty recipe with what Ultralytics' or YOLOv5's keys say, if they are there. `graph`
// tells apart the exports that those do not, and may be NULL.
tenon_status tn_ultralytics_read(const tn_entry *metadata, const tenon_graph *graph,
                                 tenon_recipe *recipe);

// ---- Under the user's

// A new recipe: `given`, which may be NULL, and what it leaves standing of the file's.
tenon_status tn_recipe_overlay(const tenon_recipe *given, const tn_entry *metadata,
                               const tenon_graph *graph, tenon_recipe **recipe);

// The flags that a graph's declared shapes point to, such as "--preset yolov8"; or NULL.
const char *tn_recipe_suggest(const tenon_graph *graph);

// The same for a model of point clouds, with their task; or NULL.
const char *tn_recipe_suggest_for_clouds(const tenon_graph *graph, tenon_task *task);

#endif
