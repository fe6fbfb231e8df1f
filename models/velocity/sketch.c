#include "models/velocity/sketch.h"

#include "models/velocity/block.h"
#include "models/velocity/survey.h"

enum { RADIUS = 2, AREA = KG_CELL * KG_CELL, STEPS = KG_BLOCK_STEPS };

// A patch with less variance counts little, and so does a picture with few others.
static const float FAINT_VARIANCE = 12, NOISE_VARIANCE = 2, LEAST_STRUCTURE = 0.02f;
// A slide's template or a border says little about a cut, since it outlasts one.
static const float UNCHANGED_WEIGHT = 0.25f;
// Of tones against their neighbours': where structure begins to fade, and what counts as blank.
static const float FAINT_CONTRAST = 3, BLANK_CONTRAST = 1.5f;

typedef struct {
    float tone, matched_tone;
    float weight, cost, confidence;
    bool unchanged;
} match;

// The means of two patches, of their squares and of their product.
typedef struct {
    float a, b, aa, bb, ab;
} moments;

static moments moments_of(const kg_signed_row *first, const kg_signed_row *second) {
    int16_t a[AREA], b[AREA];
    memcpy(a, first, sizeof a);
    memcpy(b, second, sizeof b);
    int sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
    for (int i = 0; i < AREA; i++) {
        sum_a += a[i];
        sum_b += b[i];
        aa += a[i] * a[i];
        bb += b[i] * b[i];
        ab += a[i] * b[i];
    }
    const float once = 1.0f / (AREA * STEPS), twice = once / STEPS;
    return (moments){(float)sum_a * once, (float)sum_b * once, (float)aa * twice, (float)bb * twice,
                     (float)ab * twice};
}

// Within a pyramid's margin.
static int subpixel(float place, int size) {
    return (int)((kg_clampf(place, -4, (float)size - 4) + 4) * STEPS + 0.5f) - 4 * STEPS;
}

// (x, y) is the patch's middle, and (u, v) its vector, in the planes' pixels.
static match match_at(const kg_plane *now, const kg_plane *before, float x, float y, float u,
                      float v) {
    int left = kg_clamp((int)(x - 3.5f), 0, kg_max(now->width - KG_CELL, 0));
    int top = kg_clamp((int)(y - 3.5f), 0, kg_max(now->height - KG_CELL, 0));
    kg_signed_row own[KG_CELL], source[KG_CELL];
    kg_block_at(own, now, left, top);
    kg_block_between(source, before, subpixel((float)left - u, now->width),
                     subpixel((float)top - v, now->height));
    moments m = moments_of(own, source);
    float first = kg_larger(m.aa - m.a * m.a, 0), second = kg_larger(m.bb - m.b * m.b, 0);
    float shared = m.ab - m.a * m.b, both = first * second;
    bool unchanged = u * u + v * v < 0.01f && first + second - 2 * shared < 0.05f * first;
    // Both must show something: a flash or a fade leaves nothing to compare.
    float fainter = kg_smaller(first, second);
    float weight =
        both / (both + FAINT_VARIANCE * FAINT_VARIANCE) * fainter / (fainter + NOISE_VARIANCE);
    return (match){m.a, m.b, unchanged ? weight * UNCHANGED_WEIGHT : weight,
                   kg_clampf(1 - shared / (sqrtf(both) + 1e-3f), 0, 1),
                   .unchanged =
                       unchanged || (first + second < FAINT_VARIANCE && fabsf(m.a - m.b) < 1)};
}

// The mean over 5x5 samples, in place.
static void blur(float *values, int columns, int rows) {
    float padded[KG_SKETCH_SAMPLES + 2 * RADIUS * KG_SKETCH_SIDE] = {0};
    for (int y = -RADIUS; y < rows + RADIUS; y++) {
        float line[KG_SKETCH_SIDE + 2 * RADIUS], *target = padded + (y + RADIUS) * columns;
        const float *source = values + kg_clamp(y, 0, rows - 1) * columns;
        for (int x = 0; x < columns; x++)
            line[x + RADIUS] = source[x];
        line[0] = line[1] = source[0];
        line[columns + 2] = line[columns + 3] = source[columns - 1];
        for (int x = 0; x < columns; x++)
            target[x] = line[x] + line[x + 1] + line[x + 2] + line[x + 3] + line[x + 4];
    }
    for (int i = 0; i < columns * rows; i++)
        values[i] = (padded[i] + padded[i + columns] + padded[i + 2 * columns] +
                     padded[i + 3 * columns] + padded[i + 4 * columns]) /
                    25;
}

// Turns tones into structure, and gives the square of the contrast around each.
static void find_structure(float *values, float *energy, int columns, int rows) {
    int count = columns * rows;
    for (int i = 0; i < count; i++)
        energy[i] = values[i];
    blur(energy, columns, rows);
    for (int i = 0; i < count; i++) {
        values[i] -= energy[i];
        energy[i] = values[i] * values[i];
    }
    blur(energy, columns, rows);
    for (int i = 0; i < count; i++)
        values[i] *= KG_SKETCH_UNIT / sqrtf(energy[i] + FAINT_CONTRAST * FAINT_CONTRAST);
}

static int8_t rounded(float value) {
    return (int8_t)((int)(kg_clampf(value, -127, 127) + 128.5f) - 128);
}

// `matches` are those of the picture alone, row by row.
static void draw_tones(kg_sketch *sketch, const match *matches) {
    kg_bounds picture = sketch->picture;
    int columns = picture.right - picture.left, rows = picture.bottom - picture.top,
        count = columns * rows;
    float own[KG_SKETCH_SAMPLES] = {0}, brought[KG_SKETCH_SAMPLES] = {0},
          energy[KG_SKETCH_SAMPLES] = {0};
    for (int i = 0; i < count; i++) {
        own[i] = matches[i].tone;
        brought[i] = matches[i].matched_tone;
    }
    find_structure(brought, energy, columns, rows);
    find_structure(own, energy, columns, rows);
    for (int y = picture.top, i = 0; y < picture.bottom; y++)
        for (int at = y * sketch->columns + picture.left; i < (y - picture.top + 1) * columns;
             at++, i++) {
            sketch->tones[at] = (uint8_t)kg_clampf(matches[i].tone + 0.5f, 0, 255);
            sketch->structure[at] = rounded(own[i]);
            sketch->novelty[at] = rounded(own[i] - brought[i]);
            sketch->contrast += energy[i] / (float)count;
            sketch->coverage += energy[i] > BLANK_CONTRAST * BLANK_CONTRAST ? 1 / (float)count : 0;
        }
    sketch->contrast = sqrtf(sketch->contrast);
}

// By least absolute deviations, so that a pool of light or a mover does not count.
static float change_of_light(const match *matches, int count) {
    kg_light light = {1, 0};
    float mean = 0;
    for (int pass = 0; pass < 6; pass++) {
        kg_tone_sums sums = {0};
        for (int i = 0; i < count; i += 1 + count / 200) {
            float off = matches[i].tone - light.gain * matches[i].matched_tone - light.offset;
            kg_tones_add(&sums, pass ? 1 / (0.1f + fabsf(off)) : 1, matches[i].tone,
                         matches[i].matched_tone);
        }
        light = kg_light_of_tones(&sums);
        mean = pass ? mean : (float)(sums.second / sums.weight);
    }
    return (light.gain - 1) * mean + light.offset;
}

static void judge_step(kg_sketch *sketch, const match *matches, int count) {
    float weight = LEAST_STRUCTURE * (float)count;
    for (const match *m = matches; m < matches + count; m++) {
        weight += m->weight;
        sketch->misfit += m->weight * m->cost;
        sketch->doubt += m->weight * (1 - m->confidence);
        sketch->unchanged += (float)m->unchanged / (float)count;
    }
    sketch->misfit /= weight;
    sketch->doubt /= weight - LEAST_STRUCTURE * (float)count + 1e-6f;
    sketch->light = change_of_light(matches, count);
}

// To a fiftieth of a sample. NaN if too few values are known.
static float median(const float *values, int count) {
    enum { PARTS = 50, BINS = 32 * PARTS, FEWEST = 8 };
    uint16_t counts[BINS + 1] = {0};
    int known = 0, bin = 0;
    for (int i = 0; i < count; i++)
        if (!isnan(values[i])) {
            counts[(int)kg_clampf(values[i] * PARTS + (BINS + 1) / 2.0f, 0, BINS)]++;
            known++;
        }
    if (known < FEWEST)
        return NAN;
    for (int passed = counts[0]; 2 * passed < known;)
        passed += counts[++bin];
    return ((float)bin - BINS / 2.0f) / PARTS;
}

// The first and last samples along an axis whose patches are clear of both frames' bars.
static void clear_of_bars(int *first, int *end, int low, int high, int size, int samples) {
    float gap = (float)size / (float)samples;
    *first = low ? kg_min((int)((float)low / gap + 1.2f), samples - 1) : 0;
    *end = high < size ? kg_max((int)((float)high / gap - 0.2f), *first + 1) : samples;
}

static void lay_out(kg_sketch *sketch, const kg_plane *now, const kg_plane *before) {
    float gap =
        fmaxf(sqrtf((float)(now->width * now->height) / KG_SKETCH_SAMPLES) + 1e-3f, KG_CELL);
    *sketch = (kg_sketch){kg_clamp((int)((float)now->width / gap), 1, KG_SKETCH_SIDE),
                          kg_clamp((int)((float)now->height / gap), 1, KG_SKETCH_SIDE), .u = 0};
    kg_bounds a = kg_within_bars(now), b = kg_within_bars(before), *picture = &sketch->picture;
    clear_of_bars(&picture->left, &picture->right, kg_min(a.left, b.left), kg_max(a.right, b.right),
                  now->width, sketch->columns);
    clear_of_bars(&picture->top, &picture->bottom, kg_min(a.top, b.top), kg_max(a.bottom, b.bottom),
                  now->height, sketch->rows);
}

void kg_sketch_draw(kg_sketch *sketch, kg_sketch_flow *flow, const kg_field *field,
                    const kg_pyramid *now, const kg_pyramid *before) {
    lay_out(sketch, now->levels, before->levels);
    float gap_x = (float)now->levels->width / (float)sketch->columns;
    float gap_y = (float)now->levels->height / (float)sketch->rows;
    int level = 0, count = 0, samples = sketch->columns * sketch->rows;
    while (level + 1 < now->count && (!level || (float)(KG_CELL << level) < 0.78f * gap_x))
        level++; // Past the worst noise, and until the patches about meet.
    float scale = 1 / (float)(1 << level);
    match matches[KG_SKETCH_SAMPLES] = {0};
    for (int i = 0; i < samples; i++)
        flow->along[0][i] = flow->along[1][i] = NAN;
    for (int row = sketch->picture.top; row < sketch->picture.bottom; row++)
        for (int column = sketch->picture.left; column < sketch->picture.right; column++) {
            float x = ((float)column + 0.5f) * gap_x, y = ((float)row + 0.5f) * gap_y;
            int cell = (int)y / KG_CELL * field->columns + (int)x / KG_CELL;
            float u = field->u[cell], v = field->v[cell];
            matches[count] = match_at(&now->levels[level], &before->levels[level], x * scale,
                                      y * scale, u * scale, v * scale);
            matches[count++].confidence = field->confidence[cell];
            if (field->confidence[cell] > 0.5f) {
                flow->along[0][row * sketch->columns + column] = u / gap_x;
                flow->along[1][row * sketch->columns + column] = v / gap_y;
            }
        }
    draw_tones(sketch, matches);
    judge_step(sketch, matches, count);
    sketch->u = median(flow->along[0], samples);
    sketch->v = median(flow->along[1], samples);
}
