#pragma once

#include "models/prediction/prediction.h"
#include "pipeline/stage.h"

// A kg_prediction. It has chroma if a reader wants KG_WANT_COLOUR.
extern const kg_product_type kg_prediction_product;
extern const kg_event_type kg_surprise_event;
