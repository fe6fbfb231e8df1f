#include "io/convert/tone.h"

#include "common/numbers.h"

#include <libavutil/mastering_display_metadata.h>
#include <stdlib.h>

// The table has a node every 32 of the 1024 codes, so that neutral chroma (512) lies on one.
enum { CODES = 1024, STEP = 32, NODES = CODES / STEP + 1 };

typedef float colour __attribute__((vector_size(16))); // Y, U, V and a spare.

struct kg_tone_map {
    colour nodes[NODES][NODES][NODES]; // By U, V, Y. Luma is less that of grey at the same Y.
    float grey[CODES];                 // Luma where there is no colour.
};

typedef struct {
    bool is_hlg;
    float peak; // Over diffuse white.
} grading;

static const float white_nits = 203, usual_peak_nits = 1000; // ITU-R BT.2408.

bool kg_is_hdr(const AVFrame *frame) {
    return frame->color_trc == AVCOL_TRC_SMPTE2084 || frame->color_trc == AVCOL_TRC_ARIB_STD_B67;
}

// SMPTE ST 2084.
static float pq_nits(float signal) {
    float root = powf(signal, 1 / 78.84375f);
    float ratio = fmaxf(root - 0.8359375f, 0) / (18.8515625f - 18.6875f * root);
    return 10000 * powf(ratio, 1 / 0.1593017578125f);
}

// ITU-R BT.2100: the scene's light, from 0 to 1.
static float hlg_light(float signal) {
    return signal <= 0.5f ? signal * signal / 3
                          : (expf((signal - 0.55991073f) / 0.17883277f) + 0.28466892f) / 12;
}

// BT.2020 light, with diffuse white at 1.
static void decode(const grading *grade, int luma, int blue, int red, float rgb[3]) {
    float y = (float)(luma - 64) / 876, u = (float)(blue - 512) / 896, v = (float)(red - 512) / 896;
    const float signal[] = {y + 1.4746f * v, y - 0.16455f * u - 0.57135f * v, y + 1.8814f * u};
    for (int i = 0; i < 3; i++)
        rgb[i] = (grade->is_hlg ? hlg_light : pq_nits)(kg_clampf(signal[i], 0, 1));
    float luminance = 0.2627f * rgb[0] + 0.678f * rgb[1] + 0.0593f * rgb[2];
    float gain = grade->is_hlg ? usual_peak_nits * powf(luminance, 0.2f) : 1;
    for (int i = 0; i < 3; i++)
        rgb[i] *= gain / white_nits;
}

// Leaves shadows and mid-tones alone, and bends the rest smoothly so that the peak lands on 1.
static float compress(float light, float peak) {
    const float knee = 0.4f;
    if (light <= knee)
        return light;
    float over = (fminf(light, peak) - knee) / (1 - knee), most = (peak - knee) / (1 - knee);
    return knee + (1 - knee) * over * (1 + over / (most * most)) / (1 + over);
}

static colour map_colour(const grading *grade, int luma, int blue, int red) {
    static const float to_bt709[3][3] = {{1.6605f, -0.5876f, -0.0729f},
                                         {-0.1246f, 1.1329f, -0.0083f},
                                         {-0.0182f, -0.1006f, 1.1188f}};
    float wide[3], rgb[3], brightest = 1e-6f;
    decode(grade, luma, blue, red, wide);
    for (int i = 0; i < 3; i++) {
        rgb[i] = to_bt709[i][0] * wide[0] + to_bt709[i][1] * wide[1] + to_bt709[i][2] * wide[2];
        brightest = fmaxf(brightest, rgb[i]);
    }
    float gain = compress(brightest, grade->peak) / brightest; // One for all three keeps the hue.
    for (int i = 0; i < 3; i++)
        rgb[i] = powf(kg_clampf(rgb[i] * gain, 0, 1), 1 / 2.4f);
    float y = 0.2126f * rgb[0] + 0.7152f * rgb[1] + 0.0722f * rgb[2];
    return (colour){16 + 219 * y, 128 + 224 * (rgb[2] - y) / 1.8556f,
                    128 + 224 * (rgb[0] - y) / 1.5748f};
}

static float peak_nits(const AVFrame *frame) {
    const AVFrameSideData *side = av_frame_get_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    unsigned stated = side ? ((const AVContentLightMetadata *)side->data)->MaxCLL : 0;
    return stated ? kg_clampf((float)stated, white_nits, 10000) : usual_peak_nits;
}

kg_tone_map *kg_tone_map_new(const AVFrame *frame) {
    kg_tone_map *map = malloc(sizeof *map);
    if (!map)
        return NULL;
    bool is_hlg = frame->color_trc == AVCOL_TRC_ARIB_STD_B67;
    const grading grade = {is_hlg, (is_hlg ? usual_peak_nits : peak_nits(frame)) / white_nits};
    for (int y = 0; y < CODES; y++)
        map->grey[y] = map_colour(&grade, y, 512, 512)[0];
    for (int u = 0; u < NODES; u++)
        for (int v = 0; v < NODES; v++)
            for (int y = 0; y < NODES; y++)
                map->nodes[u][v][y] = map_colour(&grade, y * STEP, u * STEP, v * STEP) -
                                      (colour){map->grey[kg_min(y * STEP, CODES - 1)]};
    return map;
}

static colour mix(colour low, colour high, unsigned code) {
    return low + (high - low) * ((float)(code % STEP) / STEP);
}

static colour along_luma(const kg_tone_map *map, unsigned u_node, unsigned v_node, unsigned y) {
    const colour *pair = &map->nodes[u_node][v_node][y / STEP];
    return mix(pair[0], pair[1], y);
}

static colour look_up(const kg_tone_map *map, unsigned y, unsigned u, unsigned v) {
    unsigned i = u / STEP, j = v / STEP;
    return mix(mix(along_luma(map, i, j, y), along_luma(map, i, j + 1, y), v),
               mix(along_luma(map, i + 1, j, y), along_luma(map, i + 1, j + 1, y), v), u);
}

static void *row_of(const AVFrame *frame, int plane, int y) {
    return frame->data[plane] + (ptrdiff_t)y * frame->linesize[plane];
}

// Each 2x2 block takes one look-up, and its four pixels then follow the curve for grey.
static void map_rows(const kg_tone_map *map, const AVFrame *source, AVFrame *target, int row) {
    int lower = kg_min(2 * row + 1, source->height - 1), width = source->width;
    const uint16_t *top = row_of(source, 0, 2 * row), *bottom = row_of(source, 0, lower);
    const uint16_t *blues = row_of(source, 1, row), *reds = row_of(source, 2, row);
    uint8_t *new_top = row_of(target, 0, 2 * row), *new_bottom = row_of(target, 0, lower);
    uint8_t *new_blues = row_of(target, 1, row), *new_reds = row_of(target, 2, row);
    for (int left = 0, x = 0; left < width; left += 2, x++) {
        int right = kg_min(left + 1, width - 1);
        const unsigned y[] = {top[left] % CODES, top[right] % CODES, bottom[left] % CODES,
                              bottom[right] % CODES};
        colour mapped =
            look_up(map, (y[0] + y[1] + y[2] + y[3]) / 4, blues[x] % CODES, reds[x] % CODES) + 0.5f;
        new_blues[x] = (uint8_t)mapped[1];
        new_reds[x] = (uint8_t)mapped[2];
        new_top[left] = av_clip_uint8((int)(map->grey[y[0]] + mapped[0]));
        new_top[right] = av_clip_uint8((int)(map->grey[y[1]] + mapped[0]));
        new_bottom[left] = av_clip_uint8((int)(map->grey[y[2]] + mapped[0]));
        new_bottom[right] = av_clip_uint8((int)(map->grey[y[3]] + mapped[0]));
    }
}

AVFrame *kg_tone_map_apply(const kg_tone_map *map, const AVFrame *source) {
    AVFrame *target = kg_av_frame_new(AV_PIX_FMT_YUV420P, source->width, source->height);
    if (!target)
        return NULL;
    target->color_range = AVCOL_RANGE_MPEG;
    target->colorspace = AVCOL_SPC_BT709;
    target->color_primaries = AVCOL_PRI_BT709;
    target->color_trc = AVCOL_TRC_BT709;
    for (int row = 0; 2 * row < source->height; row++)
        map_rows(map, source, target, row);
    return target;
}
