#include "pipeline/training/papers/scoring.h"

#include "common/numbers.h"

static int share_of(int count, double share, int fewest) {
    return kg_min(kg_max((int)(count * share), fewest), count);
}

kg_scoring_recipe kg_scoring_share(kg_scoring_recipe scoring, double share) {
    enum { FEWEST_CLASSIFIED = 100, FEWEST_ROLLOUTS = 2 };
    return (kg_scoring_recipe){share_of(scoring.probe, share, FEWEST_CLASSIFIED),
                               share_of(scoring.validation, share, FEWEST_CLASSIFIED),
                               share_of(scoring.test, share, FEWEST_CLASSIFIED),
                               share_of(scoring.rollouts, share, FEWEST_ROLLOUTS), scoring.ahead};
}

kg_status kg_score_sequences(const kg_supply *supply, const kg_scoring_recipe *scoring,
                             kg_sequence_score *score) {
    const int counts[KG_PARTS] = {scoring->probe, scoring->validation, scoring->test};
    score->classified = supply->model && kg_dataset_has_labels(supply->dataset);
    kg_status status =
        score->classified ? kg_probe_mappings(supply, counts, &score->accuracies) : KG_OK;
    for (kg_part part = KG_VALIDATION; part < KG_PARTS && counts[part] && !status; part++) {
        kg_rollouts rollouts = {supply->training, supply->dataset, part, scoring->ahead};
        status =
            kg_score_rollouts(&rollouts, supply->model, scoring->rollouts, &score->rollouts[part]);
    }
    return status;
}

static void record_list(kg_record *report, const char *name, const double *values, int count) {
    kg_record_list(report, name);
    for (int i = 0; i < count; i++)
        kg_record_number(report, NULL, values[i]);
    kg_record_end(report);
}

static void record_part(kg_record *report, const kg_scoring_recipe *scoring,
                        const kg_sequence_score *scores, int count, kg_part part) {
    for (const kg_sequence_score *score = scores; score < scores + count; score++) {
        if (score > scores)
            kg_record_group(report, score->name, true);
        if (score->classified)
            kg_record_accuracies(report, score->accuracies.percent[part]);
        kg_record_number(report, "error", score->rollouts[part].error[0]);
        record_list(report, "errors", score->rollouts[part].error, scoring->ahead);
        record_list(report, "changes", score->rollouts[part].change, scoring->ahead);
        if (score > scores)
            kg_record_end(report);
    }
    if (scores->classified)
        kg_record_integer(report, "classified",
                          part == KG_TEST ? scoring->test : scoring->validation);
    kg_record_integer(report, "rollouts", scoring->rollouts);
}

void kg_report_scores(kg_training *training, const kg_scoring_recipe *scoring,
                      const kg_sequence_score *scores, int count) {
    kg_record *report = &training->report;
    if (scoring->test)
        record_part(report, scoring, scores, count, KG_TEST);
    kg_record_group(report, "validation", true);
    record_part(report, scoring, scores, count, KG_VALIDATION);
    kg_record_end(report);

    kg_part part = scoring->test ? KG_TEST : KG_VALIDATION;
    const char *data = scoring->test ? "test" : "validation";
    for (const kg_sequence_score *score = scores; score < scores + count; score++)
        if (score->classified)
            kg_log(training->log, KG_LOG_INFO, "%s: %s accuracy %.2f%%, one-step error %.4g",
                   score->name, data, kg_top_accuracy(score->accuracies.percent[part]),
                   score->rollouts[part].error[0]);
        else
            kg_log(training->log, KG_LOG_INFO, "%s: %s one-step error %.4g", score->name, data,
                   score->rollouts[part].error[0]);
}
