#include "io/convert/combing.h"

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

// A picture whose even and odd rows may come from different frames.
typedef struct {
    const AVFrame *fields[2];
} weave;

static const uint8_t *woven_row(const weave *picture, int y) {
    return row_of(picture->fields[y % 2], y);
}

// The columns in which five rows, `gap` apart around row `y`, go up and down in turn, and in which
// the picture has changed.
static int count_zigzags(const weave *picture, const AVFrame *before, int y, int gap) {
    const uint8_t *rows[TEETH], *below = woven_row(picture, y + 1);
    for (int i = 0; i < TEETH; i++)
        rows[i] = woven_row(picture, y + (i - TEETH / 2) * gap);
    const uint8_t *old = before ? row_of(before, y) : below;
    const uint8_t *old_below = before ? row_of(before, y + 1) : below;
    uint8_t least_change = before ? CLEAR_STEP : 0;
    uint16_t count = 0;
    for (int x = 0, width = picture->fields[0]->width; x < width; x++) {
        uint8_t a = rows[0][x], b = rows[1][x], c = rows[2][x], d = rows[3][x], e = rows[4][x];
        uint8_t up = excess(smaller(b, d), larger(larger(a, c), e));
        uint8_t down = excess(smaller(smaller(a, c), e), larger(b, d));
        uint8_t change = larger(distance(c, old[x]), distance(below[x], old_below[x]));
        count += (uint8_t)((larger(up, down) >= CLEAR_STEP) & (change >= least_change));
    }
    return count;
}

static int count_in_bands(weave picture, const AVFrame *before, int gap) {
    int height = picture.fields[0]->height, count = 0;
    for (int y = TEETH - 1; y + TEETH <= height; y += FFMAX(height / BANDS, TEETH))
        count += count_zigzags(&picture, before, y, gap);
    return count;
}

// Noise and fine detail zigzag as often within a field as between the two. Only combs do not.
static bool has_combs(weave picture, const AVFrame *before) {
    enum { FEWEST = 12, RATIO = 3 };
    int between = count_in_bands(picture, before, 1);
    return between >= FEWEST && between >= FEWEST + RATIO * count_in_bands(picture, before, 2);
}

bool kg_is_combed(const AVFrame *frame, const AVFrame *before) {
    return has_combs((weave){{frame, frame}}, before);
}

// The field of `before` that makes a whole picture with the other one of `frame`, or -1.
static int find_matching_field(const AVFrame *frame, const AVFrame *before) {
    enum { RATIO = 3 };
    const weave tries[2] = {{{before, frame}}, {{frame, before}}};
    int most = count_in_bands((weave){{frame, frame}}, before, 1) / RATIO;
    for (int field = 0; field < 2; field++)
        if (count_in_bands(tries[field], before, 1) <= most && !has_combs(tries[field], before))
            return has_combs(tries[!field], before) ? field : -1;
    return -1;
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

AVFrame *kg_remove_combs(const AVFrame *frame, const AVFrame *before) {
    AVFrame *smooth = kg_av_frame_new(frame->format, frame->width, frame->height);
    if (!smooth || av_frame_copy_props(smooth, frame) < 0) {
        av_frame_free(&smooth);
        return NULL;
    }
    int field = before ? find_matching_field(frame, before) : -1;
    for (int i = 0; i < 3; i++)
        for (int y = 0; y < AV_CEIL_RSHIFT(frame->height, i > 0); y++) {
            const AVFrame *from = y % 2 == field ? before : frame;
            uint8_t *row = smooth->data[i] + (ptrdiff_t)y * smooth->linesize[i];
            if (i == 0 && field < 0)
                blend_row(frame, before, y, row);
            else
                memcpy(row, from->data[i] + (ptrdiff_t)y * from->linesize[i],
                       AV_CEIL_RSHIFT(frame->width, i > 0));
        }
    return smooth;
}
