#pragma once

#include "pipeline/stages/analysis/cfgrbm.h"

// A float: the change in grey level of the same content since the previous frame.
extern const kg_product_type kg_light_product;
