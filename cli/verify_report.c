#include "verify_report.h"

#include "json.h"
#include "output.h"

static const char *const verdicts[] = {[TENON_VERDICT_AGREE] = "agree",
                                       [TENON_VERDICT_DIFFER] = "differ",
                                       [TENON_VERDICT_INCONCLUSIVE] = "inconclusive",
                                       [TENON_VERDICT_SKIPPED] = "skipped"};

static void print_outputs(const tenon_verification *result, size_t trial) {
    int width = 0;
    const tenon_output_check *check;
    for (size_t i = 0; (check = tenon_verification_output(result, trial, i)); i++)
        cli_fit_column(&width, check->name);
    for (size_t i = 0; (check = tenon_verification_output(result, trial, i)); i++) {
        printf("  ");
        cli_print_padded(check->name, width);
        printf("  error %-7.2g  largest difference %-7.2g  %s%s", check->error,
               check->max_difference, verdicts[check->verdict], *check->reason ? ": it " : "");
        cli_print_escaped(stdout, check->reason);
        printf("\n");
    }
}

static void print_divergence(const tenon_divergence *divergence) {
    printf("\nThey first differ at ");
    if (*divergence->node) {
        printf("node '");
        cli_print_escaped(stdout, divergence->node);
        printf("' (");
    } else {
        printf("a node with no name (");
    }
    cli_print_escaped(stdout, divergence->op);
    printf("), whose output '");
    cli_print_escaped(stdout, divergence->tensor);
    printf("' has an error of %.2g.\n", divergence->error);
    const tenon_model *part = divergence->second_part;
    size_t nodes = part ? tenon_graph_node_count(tenon_model_graph(part)) : 0;
    if (nodes > 1)
        printf("It is the last of %zu nodes that could not be compared one by one.\n", nodes);
}

static void print_photos(const cli_photos *photos) {
    for (size_t i = 0; i < photos->list.count; i++) {
        const cli_photo *photo = &photos->list.items[i];
        printf("%s", i ? "" : "\n");
        cli_print_escaped(stdout, photo->path);
        printf(": %s", photo->comparison ? photo->comparison->summary : "not compared: ");
        cli_print_escaped(stdout, photo->problem ? photo->problem : "");
        printf("\n");
    }
}

void cli_print_verification(const tenon_verification *result, const cli_photos *photos) {
    const tenon_trial *trial;
    for (size_t i = 0; (trial = tenon_verification_trial(result, i)); i++) {
        cli_print_escaped(stdout, trial->inputs);
        printf(", %s: %s\n", trial->seeded ? "seeded" : "given", verdicts[trial->verdict]);
        print_outputs(result, i);
        if (!tenon_verification_output(result, i, 0)) {
            printf("  ");
            cli_print_escaped(stdout, trial->reason);
            printf("\n");
        }
    }
    print_photos(photos);
    if (tenon_verification_divergence(result))
        print_divergence(tenon_verification_divergence(result));
    if (tenon_verification_verdict(result) == TENON_VERDICT_AGREE)
        printf("\nThe results agree, with a tolerance of %g.\n",
               tenon_verification_tolerance(result));
}

static json_t *with_verdict(json_t *object, tenon_verdict verdict, const char *reason) {
    object = cli_json_set(object, "verdict", json_string(verdicts[verdict]));
    return cli_json_set(object, "reason", tn_json_text(reason));
}

static json_t *output_json(const tenon_output_check *check) {
    json_t *object = cli_json_set(json_object(), "name", tn_json_text(check->name));
    object = with_verdict(object, check->verdict, check->reason);
    object = cli_json_set(object, "error", tn_json_number(check->error));
    return cli_json_set(object, "max_difference", tn_json_number(check->max_difference));
}

static json_t *trial_json(const tenon_verification *result, size_t index) {
    const tenon_trial *trial = tenon_verification_trial(result, index);
    json_t *outputs = json_array();
    for (size_t i = 0; tenon_verification_output(result, index, i); i++)
        outputs =
            cli_json_append(outputs, output_json(tenon_verification_output(result, index, i)));
    json_t *object = cli_json_set(json_object(), "inputs", tn_json_text(trial->inputs));
    object = cli_json_set(object, "seeded", json_boolean(trial->seeded));
    return cli_json_set(with_verdict(object, trial->verdict, trial->reason), "outputs", outputs);
}

static json_t *divergence_json(const tenon_divergence *divergence) {
    if (!divergence)
        return json_null();
    json_t *object = cli_json_set(json_object(), "node", tn_json_text(divergence->node));
    object = cli_json_set(object, "op", tn_json_text(divergence->op));
    object = cli_json_set(object, "tensor", tn_json_text(divergence->tensor));
    return cli_json_set(object, "error", tn_json_number(divergence->error));
}

static json_t *photo_json(const cli_photo *photo) {
    const tenon_comparison *c = photo->comparison;
    if (!c)
        return json_pack("{so so}", "source", tn_json_text(photo->path), "problem",
                         photo->problem ? tn_json_text(photo->problem) : NULL);
    // clang-format off
    return json_pack("{so ss sI sI sI so so so so so}",
        "source", tn_json_text(photo->path),
        "summary", c->summary,
        "first_count", (json_int_t)c->first_count,
        "second_count", (json_int_t)c->second_count,
        "pairs", (json_int_t)c->pairs,
        "worst_iou", tn_json_number(c->worst_iou),
        "worst_mask_iou", tn_json_number(c->worst_mask_iou),
        "max_score_difference", tn_json_number(c->max_score_difference),
        "mean_difference", tn_json_number(c->mean_difference),
        "max_difference", tn_json_number(c->max_difference));
    // clang-format on
}

tenon_status cli_print_verification_json(const tenon_verification *result,
                                         const cli_photos *photos) {
    json_t *images = json_array();
    for (size_t i = 0; i < photos->list.count; i++)
        images = cli_json_append(images, photo_json(&photos->list.items[i]));
    json_t *trials = json_array();
    for (size_t i = 0; tenon_verification_trial(result, i); i++)
        trials = cli_json_append(trials, trial_json(result, i));
    json_t *root = with_verdict(json_object(), tenon_verification_verdict(result),
                                tenon_verification_reason(result));
    root = cli_json_set(root, "tolerance", tn_json_number(tenon_verification_tolerance(result)));
    root = cli_json_set(root, "trials", trials);
    root = cli_json_set(root, "images", images);
    return cli_json_print(
        cli_json_set(root, "divergence", divergence_json(tenon_verification_divergence(result))));
}
