#include "models/velocity/cuts.h"

// A cut fits this badly, and this much worse than the frames before it.
static const float CUT_MISFIT = 0.43f, CUT_RISE = 0.18f;

bool kg_is_cut(kg_cut_history *history, const kg_velocity *velocity) {
    float misfit = kg_velocity_misfit(velocity);
    bool cut = misfit > CUT_MISFIT && misfit > history->misfit + CUT_RISE;
    // A shot may be one frame long, but chaos that lasts is no run of cuts.
    history->misfit = cut ? (2 * history->misfit + misfit) / 3 : misfit;
    return cut;
}
