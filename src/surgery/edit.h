// The frame of every public edit: copy the model, run passes on the copy, and verify the result.
#ifndef TN_SURGERY_EDIT_H
#define TN_SURGERY_EDIT_H

#include <tenon/edit.h>

#include "graph/graph.h"

// What a pass is given.
typedef struct tn_editing {
    tenon_model *model;   // Sorted, and to be left so.
    const void *settings; // The edit's own.
    const tenon_cancel *cancel;
    tenon_edit_report *report; // NULL while the passes are replayed to find one at fault.
} tn_editing;

typedef struct tn_edit_pass {
    const char *name;
    tenon_status (*run)(tn_editing *editing);
} tn_edit_pass;

typedef struct tn_edit {
    const tn_edit_pass *passes;
    size_t pass_count;
    const void *settings;
    // The passes are run again and again, until a round adds and removes no node.
    bool repeats;
    // Whether the result should give the original's outputs, for the inputs that it still accepts.
    bool keeps_meaning;
    bool only_metadata; // So a TensorRT engine takes it without a warning.
} tn_edit;

// For a public function that may fail before tn_edit_apply. `report` may be NULL.
static inline void tn_edit_clear_results(tenon_model **edited, tenon_edit_report **report) {
    *edited = NULL;
    if (report)
        *report = NULL;
}

// The last three arguments are those of the public function. The result is fit to save: nothing
// unused is left, and its IR version allows what it holds.
tenon_status tn_edit_apply(const tn_edit *edit, const tenon_model *model,
                           const tenon_edit_options *options, tenon_model **edited,
                           tenon_edit_report **report);

// An edit of its own, to come before one that needs it: this part keeps the meaning, and so can be
// verified.
tenon_status tn_edit_raise_to_opset_11(const tenon_model *model, const tenon_edit_options *options,
                                       tenon_model **raised);

// For an edit that compares the two models by itself.
void tn_edit_set_verified(tn_editing *editing);

tenon_status tn_edit_note(tn_editing *editing, const char *format, ...) TENON_PRINTF(2);
tenon_status tn_edit_warn(tn_editing *editing, const char *format, ...) TENON_PRINTF(2);

// Warns that nothing was verified, with the last error as the reason.
tenon_status tn_edit_warn_cannot_run(tn_editing *editing);

#endif
