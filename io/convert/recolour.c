#include "io/convert/recolour.h"

#include "common/numbers.h"

enum { GREY = 128, BLACK = 16 };

// What BT.601's Y, Cb and Cr take of BT.709's Cb and Cr, from the two standards' weights of red and
// blue. Y keeps its own too.
static const float FROM_BT709[3][2] = {
    {0.101579f, 0.196076f}, {0.989854f, -0.110653f}, {-0.072453f, 0.983398f}};
static const float FROM_BT601[3][2] = {{0, 0}, {1, 0}, {0, 1}};

static uint8_t level_of(float value) {
    return (uint8_t)kg_clamp((int)(value + 0.5f), 0, 255);
}

// `shift` is what each pair of luma pixels gains.
static void recolour_chroma(uint8_t *restrict cb, uint8_t *restrict cr, float *restrict shift,
                            int width, const float matrix[restrict 3][2], float gain) {
    for (int x = 0; x < width; x++) {
        float blue = gain * (float)(cb[x] - GREY), red = gain * (float)(cr[x] - GREY);
        shift[2 * x] = shift[2 * x + 1] = matrix[0][0] * blue + matrix[0][1] * red;
        cb[x] = level_of(GREY + matrix[1][0] * blue + matrix[1][1] * red);
        cr[x] = level_of(GREY + matrix[2][0] * blue + matrix[2][1] * red);
    }
}

void kg_recolour_for_jpeg(kg_picture *picture) {
    const kg_plane *planes = picture->planes;
    bool is_full = picture->full_range;
    float black = is_full ? 0 : BLACK, gain = is_full ? 1 : 255.0f / 219;
    float shift[KG_LARGEST_SIDE] = {0};
    for (int y = 0, width = planes[0].width; y < planes[0].height; y++) {
        if (y % 2 == 0)
            recolour_chroma(kg_plane_row(&planes[1], y / 2), kg_plane_row(&planes[2], y / 2), shift,
                            planes[1].width, picture->bt709 ? FROM_BT709 : FROM_BT601,
                            is_full ? 1 : 255.0f / 224);
        uint8_t *luma = kg_plane_row(&planes[0], y);
        for (int x = 0; x < width; x++)
            luma[x] = level_of(gain * ((float)luma[x] - black) + shift[x]);
    }
    picture->full_range = true;
    picture->bt709 = false;
}
