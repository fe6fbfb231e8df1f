#include "models/kernels/lanes.h"
#include "models/scene/kernels.h"

#include <math.h>
#include <string.h>

enum { SPAN = KG_SCENE_SPAN, TILE = KG_LIGHT_TILE, TILE_SUMS = 8 };

// Variances, in squared grey levels.
static const float LUMA_NOISE = 5, CHROMA_NOISE = 6, EDGE_NOISE = 30, FIRST_VARIANCE = 30;
static const float SURE_VARIANCE =
    80; // In a noisier place, a pixel that fits is less surely scenery.
static const float LUMA_SHARE = 0.025f; // Of a pixel's brightness, that is noise too.
static const float WHITE = 232;         // From here up, the picture may be clipped.
static const float LEAST_SLACK = 0.25f; // Pixels by which the memory may be out of register.
// From standard deviations to evidence.
static const float THRESHOLD = 3.4f, SLOPE = 0.6f, MOST_EVIDENCE = 0.8f;
static const float MOTION_BOOST = 0.6f, MOTION_WEIGHT = 0.15f, LEAST_MOTION = 0.25f;
static const float OBJECT_BOOST = 0.15f;
// Shares of the light that shadows leave.
static const float LIGHT_SHADOW = 0.6f, DEEP_SHADOW = 0.3f;
static const float SHADOW_WEIGHT = 1.5f;
static const float TRUST_SECONDS = 0.3f, UNPROVED_SECONDS = 0.5f, STEADY_SECONDS = 3,
                   STEADY_LEVELS = 10;
static const float LIGHT_SECONDS = 1, MEAN_SECONDS = 6, VARIANCE_SECONDS = 10, STIR_SECONDS = 40;

static inline void reduce_by(float *restrict row, int width, const uint8_t *restrict bytes,
                             ptrdiff_t stride, int scale, float zero) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        int sum = 0;
        for (int y = 0; y < scale; y++)
            for (int i = 0; i < scale; i++)
                sum += bytes[y * stride + x * scale + i];
        row[x] = (float)sum / (float)(scale * scale) - zero;
    }
}

// The loops vectorise only where the scale is a constant.
static void reduce(float *row, int width, const uint8_t *bytes, ptrdiff_t stride, int scale,
                   float zero) {
    if (scale == 1)
        reduce_by(row, width, bytes, stride, 1, zero);
    else if (scale == 2)
        reduce_by(row, width, bytes, stride, 2, zero);
    else if (scale == 4)
        reduce_by(row, width, bytes, stride, 4, zero);
    else
        reduce_by(row, width, bytes, stride, scale, zero);
}

static void blur(float *row, const float *source, int width, int stride) {
    float sums[KG_SCENE_MOST_SIDE + SPAN] = {0};
    const float *in = source - 2;
    for (int x = 0; x < width + 4; x++)
        sums[x] = in[x - 2 * stride] + 4 * (in[x - stride] + in[x + stride]) + 6 * in[x] +
                  in[x + 2 * stride];
    for (int x = 0; x < width; x++)
        row[x] = (sums[x] + 4 * (sums[x + 1] + sums[x + 3]) + 6 * sums[x + 2] + sums[x + 4]) / 256;
}

static void resample(const kg_scene_planes *target, int to, const kg_scene_planes *source, int from,
                     int stride, float right, float down) {
    float *targets[] = {target->mean.y,        target->mean.u,          target->mean.v,
                        target->luma_variance, target->chroma_variance, target->stir};
    const float *sources[] = {source->mean.y,        source->mean.u,          source->mean.v,
                              source->luma_variance, source->chroma_variance, source->stir};
    for (int p = 0; p < KG_COUNT(targets); p++) {
        const float *in = sources[p] + from;
        float *out = targets[p] + to;
#pragma omp simd
        for (int x = 0; x < SPAN; x++)
            out[x] = (in[x] + (in[x + 1] - in[x]) * right) * (1 - down) +
                     (in[x + stride] + (in[x + stride + 1] - in[x + stride]) * right) * down;
    }
    // A place that takes anything from an unknown one is unknown.
    const float *age = source->age + from, *below = down > 0 ? age + stride : age;
    float *out = target->age + to;
    int across = right > 0;
#pragma omp simd
    for (int x = 0; x < SPAN; x++)
        out[x] = kg_smaller(kg_smaller(age[x], age[x + across]),
                            kg_smaller(below[x], below[x + across]));
}

// A loop that reads bytes is unrolled to a whole vector of them, and runs out of registers.
static void widen(float *row, const uint8_t *verdicts, int count) {
    for (int x = 0; x < count; x++)
        row[x] = verdicts[x];
}

// Every other row is enough.
static void measure_tiles(const kg_scene_pixels *scene, int first, kg_tile_means *tiles) {
    const kg_scene_pixels s = *scene;
    float sums[TILE_SUMS][KG_SCENE_MOST_SIDE], verdicts[KG_SCENE_MOST_SIDE];
    for (int k = 0; k < TILE_SUMS; k++)
        memset(sums[k], 0, sizeof(float) * kg_round_up(s.width, TILE));
    for (int row = first + s.stride; row < first + TILE * s.stride; row += 2 * s.stride) {
        widen(verdicts, s.verdicts + row, s.width);
#pragma omp simd
        for (int x = 0; x < s.width; x++) {
            int i = row + x;
            float now = s.frame.y[i] + 1, mean = s.recalled.mean.y[i] + 1, motion = s.motion[i];
            float du = s.frame.u[i] - s.recalled.mean.u[i],
                  dv = s.frame.v[i] - s.recalled.mean.v[i];
            sums[0][x] += now;
            sums[1][x] += mean;
            sums[2][x] += now * now;
            sums[3][x] += mean * mean;
            sums[4][x] += now * mean;
            sums[5][x] += s.recalled.luma_variance[i];
            sums[6][x] += du * du + dv * dv - 2 * s.recalled.chroma_variance[i];
            sums[7][x] +=
                (verdicts[x] == KG_COVERED) | (s.recalled.age[i] == 0) ? INFINITY : motion;
        }
    }
    for (int x = 0; x < s.width; x += TILE) {
        float m[TILE_SUMS], share = 2 / (float)(TILE * kg_min(TILE, s.width - x));
        for (int k = 0; k < TILE_SUMS; k++) {
            const float *at = sums[k] + x;
            m[k] =
                (((at[0] + at[4]) + (at[1] + at[5])) + ((at[2] + at[6]) + (at[3] + at[7]))) * share;
        }
        *tiles++ = (kg_tile_means){m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7]};
    }
}

static inline float square(float value) {
    return value * value;
}

static inline float across_at(const float *plane, int i, int reach) {
    return plane[i + reach] - plane[i - reach];
}

static void compare(const kg_scene_pixels *scene, int first) {
    const kg_scene_pixels s = *scene;
    const kg_scene_planes known = s.recalled;
    float slack = LEAST_SLACK + 0.1f * kg_smaller(s.shake, 4), verdicts[KG_SCENE_MOST_SIDE];
    widen(verdicts, s.verdicts + first, s.width);
#pragma omp simd
    for (int i = first; i < first + s.width; i++) {
        float gain = s.gain[i], now = s.frame.y[i];
        float lit = kg_smaller(known.mean.y[i] * gain, kg_larger(now, WHITE)), dy = now - lit;
        float du = s.frame.u[i] - known.mean.u[i] * gain,
              dv = s.frame.v[i] - known.mean.v[i] * gain;
        float was_x = across_at(known.mean.y, i, 1), was_y = across_at(known.mean.y, i, s.stride);
        float now_x = across_at(s.frame.y, i, 1), now_y = across_at(s.frame.y, i, s.stride);
        float was_edge = square(was_x) + square(was_y), now_edge = square(now_x) + square(now_y);

        // Edges that are a little out of register, new light and chroma that bleeds all add noise.
        float misplaced = square(slack + fabsf(gain - 1)) * was_edge / 4, relit = square(gain - 1);
        float bleed = square(across_at(s.frame.u, i, 2)) + square(across_at(s.frame.v, i, 2)) +
                      square(across_at(s.frame.u, i, 2 * s.stride)) +
                      square(across_at(s.frame.v, i, 2 * s.stride));
        float luma = LUMA_NOISE + known.luma_variance[i] + square(LUMA_SHARE * lit) + misplaced +
                     200 * relit + 0.01f * now_edge;
        float chroma = CHROMA_NOISE + known.chroma_variance[i] + misplaced / 32 + 50 * relit +
                       0.15f * bleed + 0.02f * known.luma_variance[i];
        chroma += s.tint_error * square(kg_tint_size(lit, known.mean.u[i], known.mean.v[i]));
        float precision = 1 / luma;
        float by_luma = dy * dy * precision, by_chroma = (du * du + dv * dv) / chroma;
        s.distance[i] = by_luma + by_chroma;

        // A change counts for more with vectors where there seldom are any, or where an object was.
        float unusual = kg_larger(s.motion[i], 0) * kg_clampf(1.3f - 2.5f * known.stir[i], 0, 1);
        float shaded = (dy < 0) & (now > LIGHT_SHADOW * lit) ? 0.5f : 1;
        float boost =
            kg_larger(MOTION_BOOST * unusual, verdicts[i - first] == KG_COVERED ? OBJECT_BOOST : 0);
        float deviations = sqrtf(shaded * by_luma + by_chroma) * (1 + boost);
        float change = kg_clampf(SLOPE * (deviations - THRESHOLD),
                                 -kg_smaller(sqrtf(SURE_VARIANCE * precision), 1), MOST_EVIDENCE);

        // A shadow leaves the scene's edges where they were.
        float shade = (now + 4) / (known.mean.y[i] + 4);
        float kept = 2 * shade * (now_x * was_x + now_y * was_y) /
                     (now_edge + shade * shade * was_edge + EDGE_NOISE);
        float darkened = (dy < 0) & (now > DEEP_SHADOW * lit) ? SHADOW_WEIGHT : 0;
        change -= (change > 0 ? darkened : 0) * kept;

        // Where something moves, a young memory may be of that thing.
        float trust = s.reliability * kg_smaller(known.age[i] * (1 / TRUST_SECONDS), 1);
        trust *= 1 - kg_smaller(0.45f + 3 * known.stir[i], 1) * kg_clampf(2 * s.motion[i], 0, 1) *
                         kg_clampf(2 - known.age[i] / 2, 0, 1);
        s.trust[i] = trust;
        s.evidence[i] =
            trust * (change + MOTION_WEIGHT * unusual) + (1 - trust) * (s.motion[i] - LEAST_MOTION);
    }
}

static inline float choose(float share, float yes, float no) {
    return no + share * (yes - no);
}

// The small constants keep values from fading into denormals, which are slow.
static void learn(const kg_scene_pixels *scene, int first, int count, int to) {
    const kg_scene_pixels s = *scene;
    const kg_scene_planes known = s.recalled, stored = s.stored;
    float mean_rate =
        kg_larger(kg_smaller(s.interval / MEAN_SECONDS, 0.1f), 0.3f * (1 - s.reliability));
    float variance_rate = kg_smaller(s.interval / VARIANCE_SECONDS, 0.05f);
    float stir_rate = s.interval / STIR_SECONDS,
          light_rate = kg_smaller(s.interval / LIGHT_SECONDS, 0.5f);
    float verdicts[KG_SCENE_MOST_SIDE];
    widen(verdicts, s.verdicts + first, count);
#pragma omp simd
    for (int x = 0; x < count; x++) {
        int i = first + x, m = i + to;
        float verdict = verdicts[x], age = stored.age[m], luma = s.frame.y[i];
        float distance = s.distance[i], candidate = s.candidate[m], motion = s.motion[i];
        float bare = (verdict >= KG_COVERED) | ((verdict == KG_WITHIN) & (age == 0)) ? 0 : 1;

        // A new colour replaces the old once it has lasted as long, or for some seconds.
        float stays = (distance > KG_CHANGED) & (fabsf(luma - candidate) < STEADY_LEVELS) ? 1 : 0;
        float steady = stays * (s.steady[m] + s.interval);
        s.candidate[m] = choose(stays, candidate, luma);
        s.steady[m] = steady;
        bool has_lasted = steady > kg_smaller(age + s.interval, STEADY_SECONDS);
        bool is_uncovered = (age < UNPROVED_SECONDS) & (age > 0) & (motion <= 0) &
                            (verdict < KG_SHADED) &
                            (steady > (motion < -0.2f ? s.interval : age + 0.2f));
        float replace = is_uncovered                                       ? 1
                        : (verdict == KG_ABSORB) | (age == 0) | has_lasted ? bare
                                                                           : 0;

        float seen = known.age[i] > 0 ? bare : 0, first_rate = s.interval / (age + s.interval);
        float rate = seen * kg_larger(first_rate, mean_rate),
              slow = seen * kg_larger(first_rate, variance_rate);
        float gain = s.gain[i], kept = sqrtf(KG_CHANGED / kg_larger(distance, KG_CHANGED));
        float u = s.frame.u[i], v = s.frame.v[i];
        float dy = kept * (luma - known.mean.y[i] * gain), du = kept * (u - known.mean.u[i] * gain),
              dv = kept * (v - known.mean.v[i] * gain);
        float light = 1 + light_rate * (gain - 1);
        stored.mean.y[m] = choose(replace, luma, stored.mean.y[m] * light + rate * dy);
        stored.mean.u[m] =
            choose(replace, u + 1e-3f, stored.mean.u[m] * light + rate * (du + 1e-3f));
        stored.mean.v[m] =
            choose(replace, v + 1e-3f, stored.mean.v[m] * light + rate * (dv + 1e-3f));
        stored.luma_variance[m] =
            choose(replace, FIRST_VARIANCE, choose(slow, dy * dy + 0.01f, stored.luma_variance[m]));
        stored.chroma_variance[m] =
            choose(replace, FIRST_VARIANCE / 4,
                   choose(slow, (du * du + dv * dv) / 2 + 0.01f, stored.chroma_variance[m]));
        float watched = verdict < KG_BESIDE ? 1 : 0, stirs = motion > LEAST_MOTION ? 1 : 1e-4f;
        stored.stir[m] = choose(watched * kg_larger(first_rate, stir_rate), stirs, stored.stir[m]);
        stored.age[m] = age + bare * s.interval;
    }
}

const kg_scene_kernels KG_KERNEL_TABLE(kg_scene_kernels_for) = {reduce,        blur,    resample,
                                                                measure_tiles, compare, learn};
