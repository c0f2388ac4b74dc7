// Running a session on tensors in its own order, for outputs that tasks can read.
#include "tasks/task.h"

static tenon_status widen(tenon_session *session, tn_outputs *outputs) {
    tn_tensors_free(&outputs->widened);
    TN_TRY(tn_tensors_create(outputs->given.count, &outputs->widened));
    for (size_t i = 0; i < outputs->given.count; i++) {
        tenon_tensor *given = outputs->given.items[i], **widened = &outputs->widened.items[i];
        if (given->dtype != TENON_FLOAT32)
            TN_TRY(tenon_tensor_convert(given, TENON_FLOAT32, widened));
        outputs->items[i] = (tn_model_output){tenon_session_output(session, i)->name,
                                              *widened ? *widened : given, given};
    }
    return TENON_OK;
}

tenon_status tn_outputs_run(tenon_session *session, const tn_tensors *inputs,
                            const tenon_run_options *options, tn_outputs *outputs) {
    if (!outputs->given.items)
        TN_TRY(tn_tensors_create(tenon_session_output_count(session), &outputs->given));
    if (!outputs->items)
        TN_TRY_ALLOC(outputs->items = tn_new(tn_model_output, outputs->given.count));
    TN_SCOPED tenon_feed *feeds = tn_new(tenon_feed, inputs->count);
    TN_TRY_ALLOC(feeds);
    for (size_t i = 0; i < inputs->count; i++)
        feeds[i] = (tenon_feed){tenon_session_input(session, i)->name, inputs->items[i]};
    TN_TRY(tenon_session_run(session, feeds, inputs->count, outputs->given.items, options));
    return widen(session, outputs);
}

void tn_outputs_release(tn_outputs *outputs) {
    tn_tensors_free(&outputs->given);
    tn_tensors_free(&outputs->widened);
    tn_free(outputs->items);
    outputs->items = NULL;
}
