// What the tasks that give classes share.
#ifndef TN_TASKS_CLASSES_H
#define TN_TASKS_CLASSES_H

#include "tasks/task.h"

// Makes the activation 'auto' softmax, unless the graph ends in one.
void tn_settle_activation(const tenon_graph *graph, tn_settings *settings);

void tn_activate_scores(tn_activation activation, const float *values, int64_t count,
                        float *scores);

// Sets "classes" to those in the result's int32 map, commonest first, and the field `size_name` to
// how often each is there.
tenon_status tn_result_list_classes(tenon_result *result, int64_t class_count,
                                    const char *size_name);

#endif
