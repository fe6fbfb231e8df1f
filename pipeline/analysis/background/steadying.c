#include "pipeline/analysis/background/steadying.h"

#include "pipeline/analysis/background/least_squares.h"

enum { MOST_CELLS = 1200, SHOWN = 2, MOST_POSES = SHOWN + KG_LONGEST_LOOK_AHEAD + 1 };

// In radians over the look-ahead: the frequency at which half of a slight motion is taken out.
static const double CUTOFF = 5.3;
// Of the most crop. A view that needs more than this is let follow the camera more closely.
static const double COMFORTABLE = 0.28;
static const double ZOOM_SPAN = 0.36; // Of the look-ahead: how long the zoom takes to change.

typedef struct kg_steadied_frame frame;

static frame *frame_at(kg_steadying *steadying, int64_t number) {
    return &steadying->frames[number % KG_STEADYING_RING];
}

static kg_pixel_map sum_of(const kg_pixel_map *a, double a_share, const kg_pixel_map *b,
                           double b_share) {
    return (kg_pixel_map){a_share * a->xx + b_share * b->xx, a_share * a->xy + b_share * b->xy,
                          a_share * a->x + b_share * b->x,   a_share * a->yx + b_share * b->yx,
                          a_share * a->yy + b_share * b->yy, a_share * a->y + b_share * b->y};
}

// An affine map, which unlike the drift also holds the skew and stretch of a rolling shutter.
static kg_pixel_map fit_step(const kg_field *field, kg_drift drift, const kg_lens *lens) {
    float speed = kg_drift_reach(drift, lens), unit = 1 / (lens->centre.x + 1);
    if (speed < kg_least_speed(lens) / 4)
        return KG_SAME_PLACE;
    // Each of u and v is a plane over the frame. They stray from the drift more, the faster it is.
    float u[] = {drift.shift_x / lens->aspect, drift.stretch / unit,
                 -drift.turn / lens->aspect / unit};
    float v[] = {drift.shift_y, drift.turn * lens->aspect / unit, drift.stretch / unit};
    float tolerance = kg_smaller(0.3f * kg_coarseness(lens) + 0.7f * speed, 0.016f / unit);
    int stride = kg_divide_up(field->columns * field->rows, MOST_CELLS);
    for (int pass = 0; pass < 3; pass++) {
        kg_equations across = {3, {{1}, {0, 1}, {0, 0, 1}}}, down = across;
        for (int row = 1; row + 1 < field->rows; row++)
            for (int column = 1 + row * 5 % stride; column + 1 < field->columns; column += stride) {
                int i = row * field->columns + column;
                kg_point at = kg_cell_centre(column, row);
                float terms[] = {1, (at.x - lens->centre.x) * unit, (at.y - lens->centre.y) * unit};
                float off_u = field->u[i] - u[0] - u[1] * terms[1] - u[2] * terms[2];
                float off_v = field->v[i] - v[0] - v[1] * terms[1] - v[2] * terms[2];
                if (field->confidence[i] < 0.3f)
                    continue;
                kg_equations_add(&across, terms, off_u, kg_agreement(off_u, off_v, tolerance));
                kg_equations_add(&down, terms, off_v, kg_agreement(off_u, off_v, tolerance));
            }
        kg_equations_solve(&across, u);
        kg_equations_solve(&down, v);
    }
    return (kg_pixel_map){1 - u[1] * unit, -u[2] * unit,    -u[0],
                          -v[1] * unit,    1 - v[2] * unit, -v[0]};
}

void kg_steadying_add(kg_steadying *steadying, const kg_field *field, kg_camera_fit fit) {
    const double coasting = 0.8; // In a blur, the camera goes on much as it did.
    kg_pixel_map back = KG_SAME_PLACE;
    if (field && !fit.lost)
        back = fit_step(field, fit.drift, &steadying->lens);
    else if (field && steadying->added)
        back =
            sum_of(&frame_at(steadying, steadying->added - 1)->back, coasting, &back, 1 - coasting);
    *frame_at(steadying, steadying->added++) = (frame){back, .pull = 1};
}

// Whittaker's smoother: the least sum of squared second differences and weighted squared distances
// from `poses`. Its equations have five bands, and are solved by Gaussian elimination.
static void smooth(kg_pixel_map *smoothed, const kg_pixel_map *poses, const double *weights,
                   int count) {
    static const double difference[] = {1, -2, 1};
    double bands[MOST_POSES][3] = {{0}}; // The diagonal, and the two above it.
    for (int i = 0; i < count; i++) {
        bands[i][0] += weights[i];
        smoothed[i] = sum_of(&poses[i], weights[i], &poses[i], 0);
        for (int row = 0; row < 3 && i + 2 < count; row++)
            for (int column = row; column < 3; column++)
                bands[i + row][column - row] += difference[row] * difference[column];
    }
    for (int i = 0; i < count; i++)
        for (int below = 1; below < 3 && i + below < count; below++) {
            double share = bands[i][below] / bands[i][0];
            for (int column = below; column < 3; column++)
                bands[i + below][column - below] -= share * bands[i][column];
            smoothed[i + below] = sum_of(&smoothed[i + below], 1, &smoothed[i], -share);
        }
    for (int i = count - 1; i >= 0; i--) {
        for (int below = 1; below < 3 && i + below < count; below++)
            smoothed[i] = sum_of(&smoothed[i], 1, &smoothed[i + below], -bands[i][below]);
        smoothed[i] = sum_of(&smoothed[i], 1 / bands[i][0], &smoothed[i], 0);
    }
}

// The share of its sides that a view must lose for its corners to lie in the picture.
static double crop_for(const kg_steadying *steadying, const kg_pixel_map *view) {
    kg_point half = steadying->half;
    double reach = kg_steadying_reach(&steadying->lens) - 0.25;
    double across =
        (half.x + reach - fabs(view->x)) / (fabs(view->xx) * half.x + fabs(view->xy) * half.y);
    double down =
        (half.y + reach - fabs(view->y)) / (fabs(view->yx) * half.x + fabs(view->yy) * half.y);
    return fmax(1 - fmin(across, down), 0);
}

static double most_crop(const kg_steadying *steadying) {
    return 1 - 1 / steadying->most_zoom;
}

static int zoom_span(const kg_steadying *steadying) {
    return (int)(ZOOM_SPAN * steadying->look_ahead);
}

// Gives the next frame's view, and notes its peak. Poses are places in that frame. Where a view
// would need much cropping it is pulled nearer to its frame, so a sudden turn is followed in good
// time.
static kg_pixel_map plan(kg_steadying *steadying) {
    const double fixed = 1e6, damping = 0.3, least_weight = pow(CUTOFF / steadying->look_ahead, 4);
    double comfortable = fmax(COMFORTABLE * most_crop(steadying), 1e-3), peak = 0;
    int first = steadying->taken ? SHOWN : 0,
        count = first + (int)(steadying->added - steadying->taken);
    double weights[MOST_POSES] = {steadying->taken > 1 ? fixed : 0, fixed};
    kg_pixel_map poses[MOST_POSES] = {steadying->shown[0], steadying->shown[1]},
                 smoothed[MOST_POSES];
    poses[first] = KG_SAME_PLACE;
    for (int i = first + 1; i < count; i++)
        poses[i] = kg_pixel_map_then(&frame_at(steadying, steadying->taken + i - first)->back,
                                     &poses[i - 1]);
    // The pulls carry over from one frame to the next, so only the first needs many rounds.
    for (int round = 0; round < (first ? 2 : 16); round++) {
        for (int i = first; i < count; i++)
            weights[i] = least_weight * frame_at(steadying, steadying->taken + i - first)->pull;
        smooth(smoothed, poses, weights, count);
        peak = 0;
        for (int i = first; i < count; i++) {
            kg_pixel_map to_frame = kg_pixel_map_inverse(&poses[i]),
                         view = kg_pixel_map_then(&smoothed[i], &to_frame);
            double crop = crop_for(steadying, &view),
                   *pull = &frame_at(steadying, steadying->taken + i - first)->pull;
            *pull = fmin(*pull * pow((1 + pow(crop / comfortable, 4)) / *pull, damping), fixed);
            peak = i - first <= zoom_span(steadying) ? fmax(peak, crop) : peak;
        }
    }
    frame_at(steadying, steadying->taken)->peak = fmin(peak, most_crop(steadying));
    return smoothed[first];
}

// A mean of peaks that each had this frame in sight, so it is smooth and about enough.
static double gentle_crop(kg_steadying *steadying) {
    int span = zoom_span(steadying);
    double sum = 0, weights = 0;
    for (int i = 0; i <= span; i++) {
        double weight = sin(M_PI * (i + 1) / (span + 2));
        sum += weight * frame_at(steadying, steadying->taken > i ? steadying->taken - i : 0)->peak;
        weights += weight;
    }
    return sum / weights;
}

// As much of the view as that crop allows.
static kg_pixel_map within(const kg_steadying *steadying, const kg_pixel_map *view, double crop) {
    kg_pixel_map allowed = KG_SAME_PLACE;
    double share = 0, more = 1;
    for (int i = 0; i < 16 && share < 1; i++, more /= 2) {
        kg_pixel_map tried = sum_of(view, share + more, &KG_SAME_PLACE, 1 - share - more);
        if (isfinite(tried.x + tried.y) && crop_for(steadying, &tried) <= crop) {
            share += more;
            allowed = tried;
        }
    }
    return allowed;
}

bool kg_steadying_take(kg_steadying *steadying, bool is_over, kg_pixel_map *view) {
    if (steadying->added - steadying->taken <= (is_over ? 0 : steadying->look_ahead)) {
        if (is_over)
            steadying->added = steadying->taken = 0;
        return false;
    }
    kg_pixel_map onwards = kg_pixel_map_inverse(&frame_at(steadying, steadying->taken)->back);
    for (int i = 0; i < SHOWN; i++)
        steadying->shown[i] = kg_pixel_map_then(&steadying->shown[i], &onwards);
    kg_pixel_map planned = plan(steadying);
    double crop = gentle_crop(steadying), kept = 1 - crop;
    steadying->shown[0] = steadying->shown[1];
    steadying->shown[1] = within(steadying, &planned, crop + 1e-9);
    steadying->taken++;
    kg_point centre = steadying->lens.centre;
    kg_pixel_map zoom = {kept, 0, -kept * centre.x, 0, kept, -kept * centre.y};
    *view = kg_pixel_map_then(&zoom, &steadying->shown[1]);
    view->x += centre.x;
    view->y += centre.y;
    return true;
}
