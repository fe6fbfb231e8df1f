// Fits one cfgRBM to shifted pairs, and follows its errors as it learns.
#pragma once

#include "models/papers/contrastive.h"
#include "pipeline/training/descent.h"
#include "pipeline/training/papers/shift_pairs.h"

#define KG_DIGITS_KIND "digits"

typedef enum { KG_GENERATIVE, KG_DISCRIMINATIVE, KG_HYBRID } kg_shift_objective;
// Merged labels join the two largest shifts on each side.
typedef enum { KG_LABELLED, KG_UNLABELLED, KG_MERGED } kg_labelling;

typedef struct {
    int seed, factors, units;
    kg_shift_objective objective;
    kg_strategy strategy;
    kg_labelling labels;
    float generative_weight, filter_norm, spread, rate;
    int epochs, batch, curve_points;
    kg_descent descent;
} kg_shift_method;

extern const kg_option kg_shift_method_options[];

// A point of the curves. One that `--minutes` made the run step over is all zero.
typedef struct {
    float epoch;
    float error;          // Of classification, in percent.
    float reconstruction; // The squared error of y, summed over its pixels; 0 if none are drawn.
} kg_shift_point;

typedef struct kg_shift_desk kg_shift_desk;

typedef struct kg_shift_fit {
    kg_training *training;
    const kg_shift_pairs *taught, *scored;
    kg_shift_method method;
    const char *name;
    const char *path, *recipe;    // Of its model file.
    struct kg_shift_fit *earlier; // Of the same run. It is saved whenever this one is.

    kg_cfgrbm model;
    kg_shift_point *curve; // [method.curve_points]
    kg_shift_desk *desks;  // One for each worker.
    int steps;
} kg_shift_fit;

// Fill in the first part of `fit`. `until` is as for a kg_phase.
kg_status kg_shift_fit_run(kg_shift_fit *fit, double until);
kg_status kg_shift_fit_save(kg_shift_fit *fit);

// Also fills hidden[pairs][units], unless that is null.
kg_shift_point kg_shift_fit_score(const kg_shift_fit *fit, const kg_shift_pairs *pairs,
                                  float *hidden);
