// Verifying a packed model, on made-up images or clouds.
#ifndef TN_SURGERY_PACK_CHECK_H
#define TN_SURGERY_PACK_CHECK_H

#include "recipe/settings.h"
#include "surgery/edit.h"

// Runs the model by its own recipe. If Tenon cannot run it, this warns and leaves `*pipeline` NULL.
// The caller frees that, also after a failure.
tenon_status tn_check_packed(tn_editing *editing, const tn_settings *settings,
                             tenon_pipeline **pipeline);

// Compares the value `fed`, which baked nodes now compute, with what `unbaked` feeds its model.
tenon_status tn_check_baked(tn_editing *editing, const char *fed, const tenon_pipeline *unbaked,
                            const tn_preprocessing *steps);

#endif
