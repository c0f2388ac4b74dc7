// Running a session on tensors in its own order, for outputs that tasks can read.
#include "tasks/task.h"

static tenon_status widen(tenon_session *session, tn_outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        tenon_tensor *given = outputs->tensors[i],
                     **widened = &outputs->tensors[outputs->count + i];
        tenon_tensor_free(*widened);
        *widened = NULL;
        if (given->dtype != TENON_FLOAT32)
            TN_TRY(tenon_tensor_convert(given, TENON_FLOAT32, widened));
        outputs->items[i] = (tn_model_output){tenon_session_output(session, i)->name,
                                              *widened ? *widened : given, given};
    }
    return TENON_OK;
}

tenon_status tn_outputs_run(tenon_session *session, tenon_tensor *const *inputs,
                            const tenon_run_options *options, tn_outputs *outputs) {
    outputs->count = tenon_session_output_count(session);
    if (!outputs->tensors)
        TN_TRY_ALLOC(outputs->tensors = tn_new(tenon_tensor *, 2 * outputs->count));
    if (!outputs->items)
        TN_TRY_ALLOC(outputs->items = tn_new(tn_model_output, outputs->count));
    size_t count = tenon_session_input_count(session);
    TN_SCOPED tenon_feed *feeds = tn_new(tenon_feed, count);
    TN_TRY_ALLOC(feeds);
    for (size_t i = 0; i < count; i++)
        feeds[i] = (tenon_feed){tenon_session_input(session, i)->name, inputs[i]};
    TN_TRY(tenon_session_run(session, feeds, count, outputs->tensors, options));
    return widen(session, outputs);
}

void tn_outputs_release(tn_outputs *outputs) {
    if (outputs->tensors)
        tn_tensors_release(outputs->tensors, 2 * outputs->count);
    tn_free(outputs->tensors);
    tn_free(outputs->items);
    *outputs = (tn_outputs){0};
}

void tn_tensors_release(tenon_tensor **tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tenon_tensor_free(tensors[i]);
        tensors[i] = NULL;
    }
}
