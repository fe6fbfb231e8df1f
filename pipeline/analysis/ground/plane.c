#include "pipeline/analysis/ground/plane.h"

#include "common/numbers.h"
#include "config/text.h"
#include "pipeline/analysis/background/least_squares.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_MARKS = 4, REFINEMENTS = 3 };

static const double LARGEST_NUMBER = 1e10;
static const double THINNEST_TRIANGLE = 0.005; // Its height over its longest side.
static const double HORIZON_PIXELS = 8;        // Below the horizon, in which nothing is placed.
static const double LEAST_MISFIT = 3, MISFIT_SHARE = 0.03; // Pixels, and of the marks' spread.
static const double FRAME_MARGIN = 0.1;

static const char EXAMPLE[] = "'120,60=0,30 200,60=7,30 290,220=7,0 20,220=0,0'";

// ---- Reading ----

typedef struct {
    double numbers[4 * KG_MOST_MARKS];
    int count;
    bool has_unit;
} reading;

// Gives the first character that does not belong, or null.
static const char *read_piece(reading *read, kg_ground *ground, const char *text) {
    while (*(text += strspn(text, " \t\r\n,;()[]"))) {
        double number;
        const char *rest = kg_text_number(text, &number);
        if (read->has_unit || (*text == '=' && read->count % 4 != 2))
            return text;
        if (*text == '=') {
            text++;
        } else if (rest && fabs(number) < LARGEST_NUMBER) {
            if (read->count < KG_COUNT(read->numbers))
                read->numbers[read->count] = number;
            read->count++;
            text = rest;
        } else {
            size_t size = strcspn(text, " \t\r\n");
            if (rest || size >= sizeof ground->length || read->count % 4)
                return text;
            snprintf(ground->length, sizeof ground->length, "%.*s", (int)size, text);
            read->has_unit = true;
            text += size;
        }
    }
    return NULL;
}

static kg_status read_marks(kg_ground *ground, kg_texts pieces, const kg_logger *log) {
    reading read = {0};
    for (int i = 0; i < pieces.count; i++) {
        const char *wrong = read_piece(&read, ground, pieces.values[i]);
        if (wrong)
            return kg_fail(log, KG_INVALID,
                           "the ground cannot be read at '%.20s': give each point's pixel and its "
                           "place, as in %s",
                           wrong, EXAMPLE);
    }
    if (read.count % 4 || read.count < 4 * LEAST_MARKS || read.count > KG_COUNT(read.numbers))
        return kg_fail(
            log, KG_INVALID,
            "the ground has %d numbers, but needs %d to %d points of four each, as in %s",
            read.count, LEAST_MARKS, KG_MOST_MARKS, EXAMPLE);
    for (const double *at = read.numbers; at < read.numbers + read.count; at += 4)
        ground->marks[ground->count++] = (kg_mark){{at[0], at[1]}, {at[2], at[3]}};
    return KG_OK;
}

// ---- Whether a camera could see the marks so ----

static double distance(kg_xy a, kg_xy b) {
    return hypot(a.x - b.x, a.y - b.y);
}

// 1 or -1 for the way that the corners go round, and 0 if they are in line.
static int winding(kg_xy a, kg_xy b, kg_xy c) {
    double twice_area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    double longest = fmax(distance(a, b), fmax(distance(b, c), distance(c, a)));
    double least = THINNEST_TRIANGLE * longest * longest;
    return (twice_area > least) - (twice_area < -least);
}

// Perspective mirrors every triangle or none. Gives how many of the four are sound, with a sign for
// whether they are mirrored, so that four marks in a wrong order give less than 4.
static int count_triangles(const kg_mark *const four[4], int *sound) {
    int sum = *sound = 0;
    for (int i = 0; i < 4; i++) {
        const kg_mark *a = four[i], *b = four[(i + 1) % 4], *c = four[(i + 2) % 4];
        int sign = winding(a->pixel, b->pixel, c->pixel) * winding(a->place, b->place, c->place);
        sum += sign;
        *sound += sign != 0;
    }
    return sum;
}

static kg_status check_layout(const kg_ground *ground, const kg_logger *log) {
    bool is_spread = false;
    for (unsigned chosen = 0; chosen < 1u << ground->count; chosen++) {
        if (__builtin_popcount(chosen) != 4)
            continue;
        const kg_mark *four[4];
        unsigned rest = chosen;
        for (int i = 0; i < 4; i++, rest &= rest - 1)
            four[i] = &ground->marks[__builtin_ctz(rest)];
        int sound, sum = count_triangles(four, &sound);
        if (sound == 4 && (sum == 4 || sum == -4))
            return KG_OK;
        is_spread |= sound == 4;
    }
    return kg_fail(log, KG_INVALID,
                   is_spread ? "the ground's points go round in one order in the picture and in "
                               "another on the ground: two of their places may be swapped"
                             : "the ground needs four points of which no three are in line, in the "
                               "picture and on the ground");
}

// ---- The fit ----

typedef struct {
    kg_xy mean, deviation;
} spread;

static spread spread_of(const kg_ground *ground, bool of_pixels) {
    spread all = {0};
    for (int i = 0; i < ground->count; i++) {
        kg_xy at = of_pixels ? ground->marks[i].pixel : ground->marks[i].place;
        all.mean.x += at.x / ground->count;
        all.mean.y += at.y / ground->count;
    }
    for (int i = 0; i < ground->count; i++) {
        kg_xy at = of_pixels ? ground->marks[i].pixel : ground->marks[i].place;
        all.deviation.x += fabs(at.x - all.mean.x) / ground->count;
        all.deviation.y += fabs(at.y - all.mean.y) / ground->count;
    }
    return all;
}

static kg_xy normalised(kg_xy at, spread all) {
    return (kg_xy){(at.x - all.mean.x) / all.deviation.x, (at.y - all.mean.y) / all.deviation.y};
}

static double row_at(const double row[3], kg_xy at) {
    return row[0] * at.x + row[1] * at.y + row[2];
}

// The direct linear transform, from normalised places to normalised pixels. The marks' centre has a
// depth of 1. Each round solves for what the one before left, which makes up for single precision.
static void fit_normalised(const kg_ground *ground, spread pixels, spread places,
                           double map[3][3]) {
    map[2][2] = 1;
    for (int round = 0; round < REFINEMENTS; round++) {
        kg_equations equations = {.unknowns = 8};
        for (int i = 0; i < 2 * ground->count; i++) {
            kg_xy from = normalised(ground->marks[i / 2].place, places),
                  to = normalised(ground->marks[i / 2].pixel, pixels);
            int axis = i % 2;
            double seen = axis ? to.y : to.x;
            float terms[8] = {[6] = (float)(-seen * from.x), (float)(-seen * from.y)};
            memcpy(terms + 3 * axis, (float[]){(float)from.x, (float)from.y, 1}, sizeof(float[3]));
            double left = seen * row_at(map[2], from) - row_at(map[axis], from);
            kg_equations_add(&equations, terms, (float)left, 1);
        }
        float steps[8] = {0};
        kg_equations_solve(&equations, steps);
        for (int i = 0; i < 8; i++)
            map[i / 3][i % 3] += steps[i];
    }
}

static void invert(double inverse[3][3], double matrix[3][3]) {
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            inverse[k][i] = matrix[(i + 1) % 3][(k + 1) % 3] * matrix[(i + 2) % 3][(k + 2) % 3] -
                            matrix[(i + 1) % 3][(k + 2) % 3] * matrix[(i + 2) % 3][(k + 1) % 3];
    double determinant =
        matrix[0][0] * inverse[0][0] + matrix[0][1] * inverse[1][0] + matrix[0][2] * inverse[2][0];
    for (int i = 0; i < 9; i++)
        inverse[i / 3][i % 3] /= determinant;
}

static void fit(kg_ground *ground, spread pixels) {
    spread places = spread_of(ground, false);
    double(*map)[3] = ground->to_picture;
    fit_normalised(ground, pixels, places, map);
    for (int k = 0; k < 3; k++) {
        map[0][k] = map[0][k] * pixels.deviation.x + map[2][k] * pixels.mean.x;
        map[1][k] = map[1][k] * pixels.deviation.y + map[2][k] * pixels.mean.y;
    }
    for (int i = 0; i < 3; i++) {
        map[i][0] /= places.deviation.x;
        map[i][1] /= places.deviation.y;
    }
    ground->origin = places.mean;
    invert(ground->to_ground, map);
}

static kg_xy from_origin(const kg_ground *ground, kg_xy place) {
    return (kg_xy){place.x - ground->origin.x, place.y - ground->origin.y};
}

// Four marks always fit. More can show that one is wrong.
static kg_status check_fit(const kg_ground *ground, spread pixels, const kg_logger *log) {
    double worst = 0;
    for (int i = 0; i < ground->count; i++) {
        kg_xy place = from_origin(ground, ground->marks[i].place);
        double depth = row_at(ground->to_picture[2], place);
        kg_xy seen = {row_at(ground->to_picture[0], place) / depth,
                      row_at(ground->to_picture[1], place) / depth};
        worst = fmax(worst, depth > 0 ? distance(seen, ground->marks[i].pixel) : INFINITY);
    }
    if (worst > fmax(LEAST_MISFIT, MISFIT_SHARE * hypot(pixels.deviation.x, pixels.deviation.y)))
        return kg_fail(log, KG_INVALID,
                       "the ground's %d points do not fit one flat ground: one may be mistyped or "
                       "above the ground, or the lens may bend straight lines",
                       ground->count);
    for (int i = 0; i < ground->count; i++)
        if (isnan(kg_ground_place(ground, ground->marks[i].pixel).x))
            return kg_fail(log, KG_INVALID, "the ground's point %d would be on the horizon", i + 1);
    return KG_OK;
}

kg_status kg_ground_read(kg_ground *ground, kg_texts pieces, const kg_logger *log) {
    *ground = (kg_ground){.length = "m"};
    if (read_marks(ground, pieces, log) || check_layout(ground, log))
        return KG_INVALID;
    spread pixels = spread_of(ground, true);
    fit(ground, pixels);
    return check_fit(ground, pixels, log);
}

kg_status kg_ground_check_in_frame(const kg_ground *ground, int width, int height,
                                   const kg_logger *log) {
    for (int i = 0; i < ground->count; i++) {
        kg_xy at = ground->marks[i].pixel;
        if (fmax(fabs(at.x / width - 0.5), fabs(at.y / height - 0.5)) > 0.5 + FRAME_MARGIN)
            return kg_fail(log, KG_INVALID,
                           "the ground's point %d lies outside the %dx%d frame; -o still.png shows "
                           "its coordinates",
                           i + 1, width, height);
    }
    return KG_OK;
}

// ---- Using it ----

kg_xy kg_ground_place(const kg_ground *ground, kg_xy pixel) {
    const double(*map)[3] = ground->to_ground;
    double nearness = row_at(map[2], pixel);
    double squared_slope = map[2][0] * map[2][0] + map[2][1] * map[2][1];
    if (!(nearness > HORIZON_PIXELS * sqrt(squared_slope)))
        return (kg_xy){NAN, NAN};
    return (kg_xy){row_at(map[0], pixel) / nearness + ground->origin.x,
                   row_at(map[1], pixel) / nearness + ground->origin.y};
}

void kg_ground_jacobian(const kg_ground *ground, kg_xy place, kg_xy pixel, double rows[2][2]) {
    const double(*map)[3] = ground->to_picture;
    double depth = row_at(map[2], from_origin(ground, place));
    for (int k = 0; k < 2; k++) {
        rows[0][k] = (map[0][k] - pixel.x * map[2][k]) / depth;
        rows[1][k] = (map[1][k] - pixel.y * map[2][k]) / depth;
    }
}

double kg_ground_pixel_width(const kg_ground *ground, kg_xy place, kg_xy pixel) {
    double rows[2][2];
    kg_ground_jacobian(ground, place, pixel, rows);
    return hypot(rows[1][0], rows[1][1]) / fabs(rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]);
}
