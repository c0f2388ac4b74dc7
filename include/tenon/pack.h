// Storing a recipe in a model, so that it runs with none given. docs/recipes.md has the format.
#ifndef TENON_PACK_H
#define TENON_PACK_H

#include <tenon/edit.h>
#include <tenon/recipe.h>

TENON_BEGIN_DECLS

typedef struct tenon_pack_options {
    size_t size;
    // Also move the pre-processing into the graph. Its input becomes uint8 [1,H,W,3]: an RGB image
    // of any size. An opset below 11 is raised to it.
    bool bake;
} tenon_pack_options;

TENON_API void tenon_pack_options_init(tenon_pack_options *options, size_t size);

// Stores, in place of any earlier one, the recipe that tenon_pipeline_create would use for the same
// model and `recipe`, with every value written out. `recipe` and `pack` may be NULL.
//
// Verifying runs the pipeline on a made-up image or cloud, so a recipe that does not suit the
// outputs fails as a run would. It compares baked pre-processing with the pipeline's own. It takes
// no feeds.
TENON_API tenon_status tenon_model_pack(const tenon_model *model, const tenon_recipe *recipe,
                                        const tenon_pack_options *pack,
                                        const tenon_edit_options *options, tenon_model **edited,
                                        tenon_edit_report **report);

// Takes a stored recipe out, even one that cannot be read. The graph stays as it is.
TENON_API tenon_status tenon_model_remove_recipe(const tenon_model *model,
                                                 const tenon_edit_options *options,
                                                 tenon_model **edited, tenon_edit_report **report);

TENON_END_DECLS
#endif
