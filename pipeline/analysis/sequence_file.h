// A `sequence` model's file. Its tensors give its sizes, and its recipe how they are used.
#pragma once

#include "models/prediction/sequence_painter.h"

kg_status kg_sequence_file_read(kg_video_sequence_model *model, const kg_model_file *file,
                                kg_arena *arena, const kg_logger *log);
