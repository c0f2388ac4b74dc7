// Reading what a verification found.
#include "inspect/verify.h"

void tenon_verification_free(tenon_verification *verification) {
    if (!verification)
        return;
    for (size_t i = 0; i < TN_COUNT_OF(verification->parts); i++)
        tenon_model_free(verification->parts[i]);
    tn_tensors_free(&verification->part_inputs);
    tn_arena_free(&verification->arena);
    tn_free(verification);
}

tenon_verdict tenon_verification_verdict(const tenon_verification *verification) {
    return verification->verdict;
}

const char *tenon_verification_reason(const tenon_verification *verification) {
    return verification->reason;
}

double tenon_verification_tolerance(const tenon_verification *verification) {
    return verification->tolerance;
}

const tenon_trial *tenon_verification_trial(const tenon_verification *verification, size_t index) {
    return index < verification->trials.count ? &verification->trials.items[index].shown : NULL;
}

const tenon_output_check *tenon_verification_output(const tenon_verification *verification,
                                                    size_t trial, size_t index) {
    if (trial >= verification->trials.count)
        return NULL;
    const tn_trial *found = &verification->trials.items[trial];
    return index < found->outputs.count ? &found->outputs.items[index] : NULL;
}

const tenon_divergence *tenon_verification_divergence(const tenon_verification *verification) {
    return verification->divergence.op ? &verification->divergence : NULL;
}

const tenon_output_check *tenon_verification_tensor(const tenon_verification *verification,
                                                    size_t index) {
    return index < verification->tensors.count ? &verification->tensors.items[index] : NULL;
}
