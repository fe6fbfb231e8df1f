#pragma once

#include "models/prediction/prediction.h"
#include "pipeline/stage.h"

// A kg_prediction. It has chroma if a reader wants KG_WANT_COLOUR, and mappings if one wants
// these. The stage's `info` is an int: the units of such a mapping.
enum { KG_WANT_MAPPINGS = 2 };
// A reader of the picture and its errors alone. If all are, surprise and acceleration stay 0.
enum { KG_WANT_ONLY_ERRORS = 4 };
extern const kg_product_type kg_prediction_product;
extern const kg_event_type kg_surprise_event;
