// Running the trials, and reaching a verdict.
#include "inspect/verify.h"

#include <math.h>
#include <tenon/engine.h>

#include "base/options.h"

static const char MISSING[] = "is missing from the second side";

typedef struct verifier {
    tenon_verification *result;
    tn_arena *arena;
    tn_side first, second;
    tn_input_source source;
    double rounding; // About how far a network's rounding moves a value, as a share of it.
    size_t trials_run;
    bool differs;
    // For the last trial: the first seeded floats that ran, with negative values among them.
    tn_tensors signed_inputs;
    tenon_trial signed_from;
} verifier;

void tenon_verify_options_init(tenon_verify_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_verify_options){.locate = true}, sizeof *options);
}

static tenon_status check_output(verifier *v, size_t index, const tenon_tensor *expected,
                                 const tn_tensors *got, tenon_output_check *check) {
    const tenon_graph *graph = v->source.first;
    *check = (tenon_output_check){tn_arena_string(v->arena, tenon_graph_output(graph, index)->name),
                                  TENON_VERDICT_DIFFER, MISSING, INFINITY, INFINITY};
    TN_TRY_ALLOC(check->name);
    size_t paired = tn_paired_port(tenon_graph_output, graph, index, v->source.second);
    if (paired >= got->count)
        return TENON_OK;
    if (expected)
        return tn_compare_tensors(v->arena, expected, got->items[paired], v->result->tolerance,
                                  check);
    check->verdict = TENON_VERDICT_INCONCLUSIVE;
    check->reason = "has no batch axis to compare along";
    return TENON_OK;
}

// A ranking or a threshold can turn rounding into a large difference. If the first side strays
// about as far from itself when its inputs are only rounded, a difference proves nothing.
static tenon_status excuse_instability(verifier *v, const tn_tensors *inputs,
                                       const tn_tensors *expected, tn_trial *trial) {
    enum { MARGIN = 4 };
    TN_SCOPED_TENSORS nudged = {0};
    TN_SCOPED_TENSORS again = {0};
    TN_TRY(tn_nudge_inputs(inputs, v->rounding, &nudged));
    tenon_status status = tn_side_run_batch(&v->first, &nudged, &again);
    if (status != TENON_OK)
        return tn_is_interruption(status) ? status : TENON_OK;
    for (size_t i = 0; i < expected->count; i++) {
        tenon_output_check *check = &trial->outputs.items[i], own = {0};
        if (check->verdict != TENON_VERDICT_DIFFER || check->reason == MISSING ||
            !expected->items[i] || !again.items[i])
            continue;
        TN_TRY(tn_compare_tensors(v->arena, expected->items[i], again.items[i],
                                  v->result->tolerance, &own));
        if (own.verdict == TENON_VERDICT_DIFFER && check->error <= MARGIN * own.error) {
            check->verdict = TENON_VERDICT_INCONCLUSIVE;
            check->reason = "changes as much when the inputs are only rounded";
        }
    }
    return TENON_OK;
}

// The output that settles a trial's verdict. Integers that are all 0, such as the classes from a
// detector of one class, cast no doubt on outputs that agree.
static const tenon_output_check *deciding_output(const tn_trial *trial,
                                                 const tn_tensors *expected) {
    const tenon_output_check *doubtful = NULL, *agreeing = NULL;
    for (size_t i = 0; i < trial->outputs.count; i++) {
        const tenon_output_check *check = &trial->outputs.items[i];
        const tenon_tensor *tensor = expected->items[i];
        if (check->verdict == TENON_VERDICT_DIFFER)
            return check;
        if (check->verdict == TENON_VERDICT_AGREE)
            agreeing = check;
        else if (!doubtful && (!tensor || !tensor->count || tn_dtype_is_float(tensor->dtype) ||
                               check->error > 0))
            doubtful = check;
    }
    return doubtful ? doubtful : agreeing ? agreeing : trial->outputs.items;
}

static tenon_status trace(verifier *v, const tn_tensors *inputs, tenon_verdict verdict) {
    tenon_verdict traced = v->result->traced;
    bool tells_more = !traced || (verdict == TENON_VERDICT_DIFFER && traced != verdict);
    if (!v->source.options->trace || !tells_more)
        return TENON_OK;
    v->result->traced = verdict;
    return tn_trace_errors(&v->first, &v->second, inputs, v->result);
}

static tenon_status judge_trial(verifier *v, const tn_tensors *inputs, const tn_tensors *expected,
                                const tn_tensors *got, tn_trial *trial) {
    TN_TRY(tn_array_reserve(v->arena, &trial->outputs, expected->count));
    for (size_t i = 0; i < expected->count; i++)
        TN_TRY(check_output(v, i, expected->items[i], got,
                            &trial->outputs.items[trial->outputs.count++]));
    if (deciding_output(trial, expected)->verdict == TENON_VERDICT_DIFFER)
        TN_TRY(excuse_instability(v, inputs, expected, trial));
    const tenon_output_check *check = deciding_output(trial, expected);
    trial->shown.verdict = check->verdict;
    if (check->verdict != TENON_VERDICT_AGREE)
        TN_TRY_ALLOC(trial->shown.reason =
                         tn_arena_format(v->arena, "output '%s' %s", check->name, check->reason));
    TN_TRY(trace(v, inputs, check->verdict));
    if (check->verdict != TENON_VERDICT_DIFFER || !v->source.options->locate ||
        v->result->divergence.op)
        return TENON_OK;
    return tn_locate_divergence(&v->first, &v->second, inputs,
                                (size_t)(check - trial->outputs.items), check->error, v->result);
}

// Makes a side's failure the trial's verdict.
static tenon_status record_failure(verifier *v, tenon_status status, tenon_verdict verdict,
                                   tn_trial *trial) {
    if (tn_is_interruption(status))
        return status;
    trial->shown.verdict = verdict;
    TN_TRY_ALLOC(trial->shown.reason = tn_arena_string(v->arena, tenon_error_message()));
    return TENON_OK;
}

static tenon_status reject_nan(const tn_tensors *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        for (int64_t j = 0; outputs->items[i] && j < outputs->items[i]->count; j++)
            if (isnan(tn_tensor_real(outputs->items[i], j)))
                return tn_invalid("the first side gives NaN for them");
    return TENON_OK;
}

static tenon_status run_trial(verifier *v, const tn_tensors *inputs, tn_trial *trial) {
    TN_SCOPED_TENSORS expected = {0};
    TN_SCOPED_TENSORS got = {0};
    tenon_status status = tn_check_trial_shapes(&v->source, inputs);
    if (status == TENON_OK)
        status = tn_side_run_batch(&v->first, inputs, &expected);
    // Such a model is not meant for negative values, and the sides may spread NaN differently.
    if (status == TENON_OK && inputs == &v->signed_inputs)
        status = reject_nan(&expected);
    if (status != TENON_OK)
        return record_failure(v, status, TENON_VERDICT_SKIPPED, trial);
    v->trials_run++;
    status = tn_side_run(&v->second, inputs, &got);
    if (status != TENON_OK && !tn_is_interruption(status))
        tenon_error_prefix("only the first side runs");
    if (status != TENON_OK)
        return record_failure(v, status, TENON_VERDICT_DIFFER, trial);
    return judge_trial(v, inputs, &expected, &got, trial);
}

static const char *describe_inputs(verifier *v, const tn_tensors *inputs) {
    if (!inputs->count)
        return "no inputs";
    size_t size = 1;
    for (size_t i = 0; i < inputs->count; i++)
        size += strlen(tenon_graph_input(v->source.first, i)->name) +
                strlen(tn_shape_text(&inputs->items[i]->shape).text) + strlen(",  ");
    char *text = tn_arena_new(v->arena, char, size);
    for (size_t i = 0, used = 0; text && i < inputs->count; i++)
        used += snprintf(text + used, size - used, "%s%s %s", i ? ", " : "",
                         tenon_graph_input(v->source.first, i)->name,
                         tn_shape_text(&inputs->items[i]->shape).text);
    return text;
}

// Made-up inputs are not worth a trial at a size that has had one.
static tenon_status add_trial(verifier *v, const tn_tensors *inputs, bool seeded, bool given) {
    tn_trial trial = {{describe_inputs(v, inputs), seeded, .reason = ""}};
    TN_TRY_ALLOC(trial.shown.inputs);
    for (size_t i = 0; !given && i < v->result->trials.count; i++)
        if (tn_equal(v->result->trials.items[i].shown.inputs, trial.shown.inputs))
            return TENON_OK;
    TN_TRY(run_trial(v, inputs, &trial));
    v->differs |= trial.shown.verdict == TENON_VERDICT_DIFFER;
    if (trial.shown.verdict != TENON_VERDICT_SKIPPED && !v->signed_inputs.count) {
        v->signed_from = trial.shown;
        TN_TRY(tn_make_signed_inputs(&v->source, inputs, &v->signed_inputs));
    }
    return tn_array_push(v->arena, &v->result->trials, trial);
}

// Floats in [0, 1) suit nearly every model, but cannot tell Relu from Abs.
static tenon_status add_signed_trial(verifier *v) {
    if (v->differs || !v->signed_inputs.count)
        return TENON_OK;
    tn_trial trial = {{tn_arena_format(v->arena, "%s with negative values", v->signed_from.inputs),
                       v->signed_from.seeded, .reason = ""}};
    TN_TRY_ALLOC(trial.shown.inputs);
    TN_TRY(run_trial(v, &v->signed_inputs, &trial));
    return tn_array_push(v->arena, &v->result->trials, trial);
}

static tenon_status run_trials(verifier *v) {
    enum { ENOUGH = 2 };
    size_t given;
    TN_TRY(tn_count_given_trials(&v->source, &given));
    for (size_t i = 0; i < given; i++) {
        TN_SCOPED_TENSORS inputs = {0};
        bool seeded;
        TN_TRY(tn_make_given_inputs(&v->source, i, &inputs, &seeded));
        TN_TRY(add_trial(v, &inputs, seeded, true));
    }
    // Given shapes replace the guessed ones. Given tensors that cannot be used are not covered up.
    if (v->source.options->shape_count || (given && !v->trials_run))
        return TENON_OK;
    for (size_t size = 0; size < TN_TRIAL_SIZES && v->trials_run < ENOUGH; size++) {
        TN_SCOPED_TENSORS inputs = {0};
        tenon_status status = tn_make_seeded_inputs(&v->source, size, &inputs);
        if (status != TENON_OK)
            return given && !tn_is_interruption(status) ? TENON_OK : status;
        TN_TRY(add_trial(v, &inputs, true, false));
    }
    return TENON_OK;
}

static tenon_status reach_verdict(tenon_verification *result) {
    static const int weight[] = {[TENON_VERDICT_DIFFER] = 3,
                                 [TENON_VERDICT_AGREE] = 2,
                                 [TENON_VERDICT_INCONCLUSIVE] = 1,
                                 [TENON_VERDICT_SKIPPED] = 0};
    const tenon_trial *deciding = &result->trials.items[0].shown;
    for (size_t i = 1; i < result->trials.count; i++)
        if (weight[result->trials.items[i].shown.verdict] > weight[deciding->verdict])
            deciding = &result->trials.items[i].shown;
    bool none_ran = deciding->verdict == TENON_VERDICT_SKIPPED;
    result->verdict = none_ran ? TENON_VERDICT_INCONCLUSIVE : deciding->verdict;
    result->reason = "";
    if (result->verdict != TENON_VERDICT_AGREE)
        TN_TRY_ALLOC(result->reason = tn_arena_format(&result->arena, "%sfor %s, %s",
                                                      none_ran ? "no trial could be run: " : "",
                                                      deciding->inputs, deciding->reason));
    return TENON_OK;
}

// A second model that does not compile is a difference, which its first trial will report. A
// backend or a device that is missing says nothing about the model.
static tenon_status compile_second(tn_side *side) {
    tenon_status status = tn_side_compile(side);
    if (status == TENON_OK || status == TENON_ERROR_ARGUMENT || status == TENON_ERROR_DEVICE ||
        tn_is_interruption(status))
        return status;
    const char *backend = side->options.backend;
    tenon_backend_info *info;
    TN_TRY(tenon_backend_probe(
        !backend && tenon_model_is_engine(side->model) ? "tensorrt" : backend, &info));
    status = info->available ? TENON_OK : tn_unsupported("%s", info->problem);
    tenon_backend_info_free(info);
    return status;
}

// A backend may compute in fewer bits than the model's types have.
static double usual_tolerance(const tn_side *side) {
    const char *precision = side->session ? tenon_session_precision(side->session) : "fp32";
    bool is_narrow =
        tn_equal(precision, "fp16") || tn_equal(precision, "bf16") || tn_equal(precision, "tf32");
    return fmax(tn_default_tolerance(side->model), is_narrow ? 1e-2 : 0);
}

static tenon_status verify(verifier *v, const tenon_verify_options *options) {
    if (!(options->tolerance >= 0))
        return tn_bad_argument("the tolerance cannot be %g", options->tolerance);
    TN_TRY(tn_side_compile(&v->first));
    TN_TRY(compile_second(&v->second));
    double usual = fmax(usual_tolerance(&v->first), usual_tolerance(&v->second));
    v->result->tolerance = options->tolerance > 0 ? options->tolerance : usual;
    v->rounding = usual > 1e-3 ? 1e-3 : 1e-5;
    TN_TRY(run_trials(v));
    TN_TRY(add_signed_trial(v));
    return reach_verdict(v->result);
}

tenon_status tenon_model_verify(const tenon_model *first, const tenon_model *second,
                                const tenon_verify_options *given,
                                tenon_verification **verification) {
    *verification = NULL;
    tenon_verify_options options;
    tenon_verify_options_init(&options, sizeof options);
    TN_TRY(tn_options_read(&options, sizeof options, given));
    if (!second) {
        second = first;
        options.first_backend = options.first_backend ? options.first_backend : "reference";
        options.second_backend = options.second_backend ? options.second_backend : "cpu";
    }
    verifier v = {tn_new(tenon_verification, 1), .source = {first->graph, second->graph, &options}};
    TN_TRY_ALLOC(v.result);
    v.arena = &v.result->arena;
    tenon_session_options session = {sizeof session,       options.first_backend,
                                     options.threads,      .on_progress = options.on_progress,
                                     .user = options.user, .cancel = options.cancel};
    v.first = (tn_side){first, first->graph, session, options.cancel};
    session.backend = options.second_backend;
    session.device = options.device;
    session.precision = options.precision;
    v.second = (tn_side){second, first->graph, session, options.cancel};
    tenon_status status = verify(&v, &options);
    tn_tensors_free(&v.signed_inputs);
    tenon_session_free(v.first.session);
    tenon_session_free(v.second.session);
    if (status == TENON_OK)
        *verification = v.result;
    else
        tenon_verification_free(v.result);
    return status;
}
