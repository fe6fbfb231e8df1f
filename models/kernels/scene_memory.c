#include "models/kernels/lanes.h"
#include "models/scene/kernels.h"

#include <math.h>
#include <string.h>

enum { SPAN = KG_SCENE_SPAN, TILE = KG_LIGHT_TILE, TILE_SUMS = 8 };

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

// Every other row is enough.
static void measure_tiles(const kg_scene_pixels *scene, int first, kg_tile_means *tiles) {
    const kg_scene_pixels s = *scene;
    float sums[TILE_SUMS][KG_SCENE_MOST_SIDE];
    for (int k = 0; k < TILE_SUMS; k++)
        memset(sums[k], 0, sizeof(float) * kg_round_up(s.width, TILE));
    for (int row = first + s.stride; row < first + TILE * s.stride; row += 2 * s.stride) {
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
                ((float)s.verdicts[i] == KG_COVERED) | (s.recalled.age[i] == 0) ? INFINITY : motion;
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

static void compare(const kg_scene_pixels *scene, int first) {
    const kg_scene_pixels s = *scene;
    const kg_scene_planes known = s.recalled;
    float slack = 0.25f + 0.1f * kg_smaller(s.shake, 4);
    float boost = 0.6f, u0 = 1.3f, u1 = 2.5f, tstir = 3.0f, tyoung = 1 / 2.0f, fy = 8.0f,
          fc = 10.0f, rel = 0.025f, tau = 3.4f, lo = 1.0f, hi = 0.8f, sl = 0.6f, sh = 0.7f,
          shr = 0.6f, mw = 0.15f, tt = 1 / 0.3f, bias = 0.25f, s0 = 80.0f, vy = 1.0f, vc = 1.0f,
          own = 0.01f, cown = 0.15f, cl = 0.02f;
#pragma omp simd
    for (int i = first; i < first + s.width; i++) {
        float gain = s.gain[i], lit = known.mean.y[i] * gain, now = s.frame.y[i], dy = now - lit;
        float du = s.frame.u[i] - known.mean.u[i] * gain,
              dv = s.frame.v[i] - known.mean.v[i] * gain;
        float across = known.mean.y[i + 1] - known.mean.y[i - 1],
              down = known.mean.y[i + s.stride] - known.mean.y[i - s.stride];
        float loose = slack + fabsf(gain - 1), relit = (gain - 1) * (gain - 1);
        float edge = loose * loose * (across * across + down * down) / 4;
        across = s.frame.y[i + 1] - s.frame.y[i - 1];
        down = s.frame.y[i + s.stride] - s.frame.y[i - s.stride];
        float rim = across * across + down * down;
        float bleed = square(s.frame.u[i + 2] - s.frame.u[i - 2]) +
                      square(s.frame.v[i + 2] - s.frame.v[i - 2]) +
                      square(s.frame.u[i + 2 * s.stride] - s.frame.u[i - 2 * s.stride]) +
                      square(s.frame.v[i + 2 * s.stride] - s.frame.v[i - 2 * s.stride]);
        float luma = fy + vy * known.luma_variance[i] + rel * rel * lit * lit + edge + 200 * relit +
                     own * rim;
        float chroma = fc + vc * known.chroma_variance[i] + edge / 32 + 50 * relit + cown * bleed +
                       cl * known.luma_variance[i];
        float precision = 1 / luma;
        float by_luma = dy * dy * precision, by_chroma = (du * du + dv * dv) / chroma;
        s.distance[i] = by_luma + by_chroma;
        float shaded = (dy < 0) & (now > shr * lit) ? sh * sh : 1;
        float unusual = kg_larger(s.motion[i], 0) * kg_clampf(u0 - u1 * known.stir[i], 0, 1);
        float change = sl * (sqrtf(shaded * by_luma + by_chroma) * (1 + boost * unusual) - tau);
        change = kg_clampf(change, -lo * kg_smaller(sqrtf(s0 * precision), 1), hi);
        float trust = s.reliability * kg_smaller(known.age[i] * tt, 1);
        trust *= 1 - kg_smaller(tstir * known.stir[i], 1) * kg_clampf(2 * s.motion[i], 0, 1) *
                         kg_clampf(2 - known.age[i] * tyoung, 0, 1);
        s.trust[i] = trust;
        s.evidence[i] = trust * (change + mw * unusual) + (1 - trust) * (s.motion[i] - bias);
    }
}

static inline float choose(float share, float yes, float no) {
    return no + share * (yes - no);
}

static void learn(const kg_scene_pixels *scene, int first, int count, int to) {
    const kg_scene_pixels s = *scene;
    const kg_scene_planes known = s.recalled, stored = s.stored;
    float least = kg_larger(kg_smaller(s.interval / 6.0f, 0.1f), 0.3f * (1 - s.reliability)),
          leastv = kg_smaller(s.interval / 10.0f, 0.05f), clip = 3.0f, leasts = s.interval / 40.0f,
          lighting = kg_smaller(s.interval / 1.0f, 0.5f), tst = 3.0f, v0 = 30.0f, young = 0.5f,
          yst = 0.2f;
#pragma omp simd
    for (int i = first; i < first + count; i++) {
        int m = i + to;
        float verdict = s.verdicts[i], age = stored.age[m], luma = s.frame.y[i];
        float distance = s.distance[i], candidate = s.candidate[m], motion = s.motion[i];
        float bare = verdict == KG_COVERED ? 0 : 1;
        float stays = (distance > 9) & (fabsf(luma - candidate) < 10) ? 1 : 0;
        float steady = stays * (s.steady[m] + s.interval);
        s.candidate[m] = choose(stays, candidate, luma);
        s.steady[m] = steady;
        float is_new =
            (verdict == KG_ABSORB) | (age == 0) | (steady > kg_smaller(age + s.interval, tst))
                ? bare
                : 0;
        float replace = (age < young) & (age > 0) &
                                (steady > (motion < -0.2f ? s.interval : age + yst)) & (motion <= 0)
                            ? 1
                            : is_new;
        float seen = known.age[i] > 0 ? bare : 0, first_rate = s.interval / (age + s.interval);
        float rate = seen * kg_larger(first_rate, least),
              slow = seen * kg_larger(first_rate, leastv);
        float gain = s.gain[i], kept = clip / sqrtf(kg_larger(distance, clip * clip));
        float u = s.frame.u[i], v = s.frame.v[i];
        float dy = kept * (luma - known.mean.y[i] * gain), du = kept * (u - known.mean.u[i] * gain),
              dv = kept * (v - known.mean.v[i] * gain);
        float light = 1 + lighting * (gain - 1);
        stored.mean.y[m] = choose(replace, luma, stored.mean.y[m] * light + rate * dy);
        stored.mean.u[m] =
            choose(replace, u + 1e-3f, stored.mean.u[m] * light + rate * (du + 1e-3f));
        stored.mean.v[m] =
            choose(replace, v + 1e-3f, stored.mean.v[m] * light + rate * (dv + 1e-3f));
        stored.luma_variance[m] =
            choose(replace, v0, choose(slow, dy * dy + 0.01f, stored.luma_variance[m]));
        stored.chroma_variance[m] =
            choose(replace, v0 / 4,
                   choose(slow, (du * du + dv * dv) / 2 + 0.01f, stored.chroma_variance[m]));
        float watched = verdict < KG_BESIDE ? 1 : 0, stirs = motion > 0.25f ? 1 : 1e-4f;
        stored.stir[m] = choose(watched * kg_larger(first_rate, leasts), stirs, stored.stir[m]);
        stored.age[m] = age + bare * s.interval;
    }
}

const kg_scene_kernels KG_KERNEL_TABLE(kg_scene_kernels_for) = {reduce,        blur,    resample,
                                                                measure_tiles, compare, learn};
