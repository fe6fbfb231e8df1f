#include "io/convert/combing.h"

#include <libavutil/imgutils.h>

// Grey levels that stand out from noise.
enum { CLEAR_STEP = 6 };

// The rows of a zigzag, and the most bands of them that a frame is judged by.
enum { TEETH = 5, BANDS = 24 };

static const uint8_t *row_of(const AVFrame *frame, int y) {
    return frame->data[0] + (ptrdiff_t)y * frame->linesize[0];
}

// These keep to bytes, so that loops over them are vectorised well.
static inline uint8_t larger(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

static inline uint8_t smaller(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

static inline uint8_t excess(uint8_t a, uint8_t b) {
    return larger(a, b) - b;
}

static inline uint8_t distance(uint8_t a, uint8_t b) {
    return larger(a, b) - smaller(a, b);
}

// The columns in which five rows, `gap` apart around row `y`, go up and down in turn, and in which
// the picture has changed.
static int count_zigzags(const AVFrame *frame, const AVFrame *before, int y, int gap) {
    const uint8_t *row = row_of(frame, y), *old = before ? row_of(before, y) : row;
    const uint8_t *below = row_of(frame, y + 1), *old_below = before ? row_of(before, y + 1) : row;
    ptrdiff_t step = (ptrdiff_t)gap * frame->linesize[0];
    uint8_t least_change = before ? CLEAR_STEP : 0;
    uint16_t count = 0;
    for (int x = 0; x < frame->width; x++) {
        uint8_t a = row[x - 2 * step], b = row[x - step], c = row[x];
        uint8_t d = row[x + step], e = row[x + 2 * step];
        uint8_t up = excess(smaller(b, d), larger(larger(a, c), e));
        uint8_t down = excess(smaller(smaller(a, c), e), larger(b, d));
        uint8_t change = larger(distance(c, old[x]), distance(below[x], old_below[x]));
        count += (uint8_t)((larger(up, down) >= CLEAR_STEP) & (change >= least_change));
    }
    return count;
}

// Noise and fine detail zigzag as often within a field as between the two. Only combs do not.
bool kg_is_combed(const AVFrame *frame, const AVFrame *before) {
    enum { FEWEST = 12, RATIO = 3 };
    int gap = FFMAX(frame->height / BANDS, TEETH), between = 0, within = 0;
    for (int y = TEETH - 1; y + TEETH <= frame->height; y += gap)
        between += count_zigzags(frame, before, y, 1);
    for (int y = TEETH - 1; between >= FEWEST && y + TEETH <= frame->height; y += gap)
        within += count_zigzags(frame, before, y, 2);
    return between >= FEWEST + RATIO * within;
}

// Mirrored at the edges, which keeps a row in its field.
static const uint8_t *row_near(const AVFrame *frame, int y) {
    return row_of(frame, y < frame->height ? FFABS(y) : 2 * (frame->height - 1) - y);
}

// Three rows would remove the teeth, but leave their edges, which do not move with the picture.
static void blend_row(const AVFrame *frame, const AVFrame *before, int y, uint8_t *restrict out) {
    const AVFrame *old = before ? before : frame;
    const uint8_t *a = row_near(frame, y - 1), *b = row_of(frame, y), *c = row_near(frame, y + 1);
    const uint8_t *old_a = row_near(old, y - 1), *old_b = row_of(old, y),
                  *old_c = row_near(old, y + 1);
    const uint8_t *above = row_near(frame, y - 2), *below = row_near(frame, y + 2);
    uint8_t least_change = before ? CLEAR_STEP / 2 : 0;
    for (int x = 0, width = frame->width; x < width; x++) {
        uint8_t change = larger(larger(distance(a[x], old_a[x]), distance(c[x], old_c[x])),
                                distance(b[x], old_b[x]));
        uint8_t blend = (uint8_t)((above[x] + 4 * (a[x] + c[x]) + 6 * b[x] + below[x] + 8) / 16);
        out[x] = change >= least_change ? blend : b[x];
    }
}

AVFrame *kg_blend_fields(const AVFrame *frame, const AVFrame *before) {
    AVFrame *blended = kg_av_frame_new(frame->format, frame->width, frame->height);
    if (!blended || av_frame_copy_props(blended, frame) < 0) {
        av_frame_free(&blended);
        return NULL;
    }
    for (int y = 0; y < frame->height; y++)
        blend_row(frame, before, y, blended->data[0] + (ptrdiff_t)y * blended->linesize[0]);
    for (int i = 1; i < 3; i++)
        av_image_copy_plane(blended->data[i], blended->linesize[i], frame->data[i],
                            frame->linesize[i], (frame->width + 1) / 2, (frame->height + 1) / 2);
    return blended;
}
