#include "io/read/tiff/page.h"

#include "io/convert/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <libavutil/intreadwrite.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

bool kg_is_tiff(const char *path) {
    uint8_t start[4] = {0};
    struct stat kind;
    int file =
        stat(path, &kind) == 0 && S_ISREG(kind.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_whole = pread(file, start, sizeof start, 0) == sizeof start;
    close(file);
    int order = AV_RB16(start);
    int version = order == TIFF_BIGENDIAN ? AV_RB16(start + 2) : AV_RL16(start + 2);
    return is_whole && (order == TIFF_BIGENDIAN || order == TIFF_LITTLEENDIAN) &&
           (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG) &&
           !av_match_ext(path, "dng"); // A camera's raw file, which FFmpeg develops.
}

static int keep_quiet(TIFF *tiff, void *user, const char *part, const char *format, va_list rest) {
    (void)tiff, (void)user, (void)part, (void)format, (void)rest;
    return 1;
}

// libtiff gives no cause, so this holds only if errno was cleared before the call.
static int latest_error(void) {
    return errno == ENOMEM || errno == EIO || errno == EACCES || errno == ENOENT
               ? AVERROR(errno)
               : AVERROR_INVALIDDATA;
}

static int open_quietly(kg_tiff **tiff, int descriptor, const char *path, const char *mode) {
    TIFFOpenOptions *options = descriptor < 0 ? NULL : TIFFOpenOptionsAlloc();
    int error = descriptor < 0 ? AVERROR(errno) : AVERROR(ENOMEM);
    *tiff = NULL;
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
        TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
        errno = 0;
        *tiff = TIFFFdOpenExt(descriptor, path, mode, options);
        error = *tiff ? 0 : latest_error();
        TIFFOpenOptionsFree(options);
    }
    if (!*tiff && descriptor >= 0)
        close(descriptor);
    return error;
}

// Not mapped, as a file that shrinks would end the process. Strips are left whole.
int kg_tiff_open(kg_tiff **tiff, const char *path) {
    return open_quietly(tiff, open(path, O_RDONLY | O_CLOEXEC), path, "rmc");
}

int kg_tiff_create(kg_tiff **tiff, const char *path, bool is_big) {
    return open_quietly(tiff, open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path,
                        is_big ? "w8" : "w");
}

void kg_tiff_close(kg_tiff **tiff) {
    if (*tiff)
        TIFFClose(*tiff);
    *tiff = NULL;
}

static int short_tag(TIFF *tiff, uint32_t tag, uint16_t fallback) {
    TIFFGetField(tiff, tag, &fallback);
    return fallback;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t fallback) {
    TIFFGetField(tiff, tag, &fallback);
    return fallback;
}

const char *kg_tiff_description(kg_tiff *tiff) {
    const char *text = NULL;
    return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) && text ? text : "";
}

// The palette of a deep image or of ImageJ's only tints what was measured.
static int photometric_of(TIFF *tiff) {
    int photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    bool is_tint = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1) > 8 ||
                   av_strstart(kg_tiff_description(tiff), "ImageJ", NULL);
    return photometric == PHOTOMETRIC_PALETTE && is_tint ? PHOTOMETRIC_MINISBLACK : photometric;
}

bool kg_tiff_is_colour(kg_tiff *tiff) {
    return photometric_of(tiff) > PHOTOMETRIC_MINISBLACK;
}

int kg_tiff_samples(kg_tiff *tiff) {
    int samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return FFMAX(samples - (count && kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED), 1);
}

static bool has_planes(TIFF *tiff) {
    return short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
}

int64_t kg_tiff_plain_size(kg_tiff *tiff) {
    uint32_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    if (TIFFIsTiled(tiff) || height > KG_LARGEST_SIDE ||
        short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE)
        return 0;
    int planes = has_planes(tiff) ? short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) : 1;
    return (int64_t)FFMIN(TIFFScanlineSize64(tiff), INT_MAX) * height * planes;
}

// How samples are stored. A block is a strip or a tile.
typedef struct {
    int bits, format, step; // `step` is the samples from one pixel of a block to the next.
    bool is_inverted;
    uint32_t block_width, block_height;
    tmsize_t row_size, block_size;
} storage;

static storage storage_of(TIFF *tiff, const AVFrame *frame) {
    bool is_tiled = TIFFIsTiled(tiff);
    return (storage){.bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                     .format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
                     .step = has_planes(tiff) ? 1 : short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                     .is_inverted = photometric_of(tiff) == PHOTOMETRIC_MINISWHITE,
                     .block_width = long_tag(tiff, TIFFTAG_TILEWIDTH, frame->width),
                     .block_height = long_tag(
                         tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, frame->height),
                     .row_size = is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff),
                     .block_size = is_tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff)};
}

static bool is_readable(const storage *stored) {
    bool is_word = stored->bits == 16 || stored->bits == 32 || stored->bits == 64;
    bool is_known = stored->format == SAMPLEFORMAT_IEEEFP
                        ? is_word
                        : stored->format <= SAMPLEFORMAT_VOID && (is_word || stored->bits < 16);
    return is_known && stored->bits > 0 && stored->block_width && stored->block_height &&
           stored->row_size > 0 && stored->block_size > 0 && stored->block_size <= INT_MAX;
}

static bool needs_floats(const storage *stored) {
    return stored->bits > 16 || stored->format == SAMPLEFORMAT_IEEEFP;
}

static float from_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 31 ? NAN
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return half >> 15 ? -size : size;
}

static float float_at(const storage *stored, const void *row, size_t index) {
    bool is_long = stored->bits == 64;
    if (stored->bits == 16)
        return from_half(((const uint16_t *)row)[index]);
    if (stored->format == SAMPLEFORMAT_IEEEFP)
        return is_long ? (float)((const double *)row)[index] : ((const float *)row)[index];
    if (stored->format == SAMPLEFORMAT_INT)
        return (float)(is_long ? ((const int64_t *)row)[index] : ((const int32_t *)row)[index]);
    return (float)(is_long ? ((const uint64_t *)row)[index] : ((const uint32_t *)row)[index]);
}

// Samples that are no whole number of bytes are packed, high bits first.
static unsigned integer_at(const storage *stored, const uint8_t *row, size_t index) {
    if (stored->bits == 16)
        return AV_RN16(row + 2 * index);
    size_t bit = index * stored->bits;
    return AV_RB32(row + bit / 8) << bit % 8 >> (32 - stored->bits);
}

static void copy_row(const storage *stored, const uint8_t *row, int sample, int count, void *to) {
    if (needs_floats(stored)) {
        for (int x = 0; x < count; x++)
            ((float *)to)[x] = float_at(stored, row, (size_t)x * stored->step + sample) *
                               (stored->is_inverted ? -1.0f : 1.0f);
        return;
    }
    unsigned most = (1u << stored->bits) - 1;
    unsigned flip =
        (stored->is_inverted ? most : 0) ^ (stored->format == SAMPLEFORMAT_INT ? most / 2 + 1 : 0);
    if (stored->bits % 8 == 0 && stored->step == 1 && !flip) {
        memcpy(to, row, (size_t)count * stored->bits / 8);
        return;
    }
    for (int x = 0; x < count; x++) {
        unsigned value = integer_at(stored, row, (size_t)x * stored->step + sample) ^ flip;
        if (stored->bits > 8)
            ((uint16_t *)to)[x] = (uint16_t)value;
        else
            ((uint8_t *)to)[x] = (uint8_t)(stored->bits == 8 ? value : value * 255 / most);
    }
}

static bool read_repeat(TIFF *tiff, int bits, uint32_t strip, int repeat, void *block,
                        tmsize_t size) {
    uint64_t place = TIFFGetStrileOffset(tiff, strip) + (uint64_t)repeat * kg_tiff_plain_size(tiff);
    if (pread(TIFFFileno(tiff), block, size, (off_t)place) != size)
        return false;
    if (TIFFIsByteSwapped(tiff) && bits == 16)
        TIFFSwabArrayOfShort(block, size / 2);
    if (TIFFIsByteSwapped(tiff) && bits == 32)
        TIFFSwabArrayOfLong(block, size / 4);
    if (TIFFIsByteSwapped(tiff) && bits == 64)
        TIFFSwabArrayOfLong8(block, size / 8);
    return true;
}

static bool read_block(TIFF *tiff, const storage *stored, int repeat, uint32_t x, uint32_t y,
                       int plane, int rows, uint8_t *block) {
    if (TIFFIsTiled(tiff))
        return TIFFReadTile(tiff, block, x, y, 0, (uint16_t)plane) == stored->block_size;
    uint32_t strip = TIFFComputeStrip(tiff, y, (uint16_t)plane);
    tmsize_t size = rows * stored->row_size;
    return repeat ? read_repeat(tiff, stored->bits, strip, repeat, block, size)
                  : TIFFReadEncodedStrip(tiff, strip, block, size) == size;
}

// Fills the frame's components from the samples that begin with `first`.
static int read_blocks(TIFF *tiff, const storage *stored, int repeat, int first, uint8_t *block,
                       AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    bool is_planar = has_planes(tiff);
    for (int64_t y = 0; y < frame->height; y += stored->block_height)
        for (int64_t x = 0; x < frame->width; x += stored->block_width) {
            int rows = (int)FFMIN(stored->block_height, frame->height - y);
            int columns = (int)FFMIN(stored->block_width, frame->width - x);
            for (int i = 0; i < layout->nb_components; i++) {
                if ((is_planar || i == 0) &&
                    !read_block(tiff, stored, repeat, x, y, is_planar ? first + i : 0, rows, block))
                    return latest_error();
                int plane = layout->comp[i].plane;
                for (int row = 0; row < rows; row++)
                    copy_row(stored, block + row * stored->row_size, is_planar ? 0 : first + i,
                             columns,
                             frame->data[plane] + (y + row) * frame->linesize[plane] +
                                 x * layout->comp[i].step);
            }
        }
    return 0;
}

static int read_samples(TIFF *tiff, const kg_tiff_page *page, AVFrame *frame) {
    static const enum AVPixelFormat formats[2][3] = {
        {AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16, AV_PIX_FMT_GRAYF32},
        {AV_PIX_FMT_GBRP, AV_PIX_FMT_GBRP16, AV_PIX_FMT_GBRPF32}};
    storage stored = storage_of(tiff, frame);
    bool is_rgb = kg_tiff_is_colour(tiff) && !page->sample;
    if (!is_readable(&stored) || kg_tiff_samples(tiff) < (is_rgb ? 3 : page->sample))
        return KG_ERROR_TIFF_KIND;
    frame->format = formats[is_rgb][needs_floats(&stored) ? 2 : stored.bits > 8];
    uint8_t *block = av_malloc(stored.block_size + sizeof(uint32_t)); // integer_at reads ahead.
    int error = block ? av_frame_get_buffer(frame, 64) : AVERROR(ENOMEM);
    if (error >= 0)
        error = read_blocks(tiff, &stored, page->repeat, FFMAX(page->sample - 1, 0), block, frame);
    av_free(block);
    return error;
}

// For palettes, YCbCr, CMYK and Lab.
static int read_as_rgb(TIFF *tiff, int orientation, AVFrame *frame) {
    char reason[1024];
    if (!TIFFRGBAImageOK(tiff, reason))
        return KG_ERROR_TIFF_KIND;
    frame->format = AV_PIX_FMT_0BGR32;
    frame->linesize[0] = frame->width * (int)sizeof(uint32_t);
    frame->buf[0] =
        av_buffer_alloc((size_t)frame->linesize[0] * frame->height + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!frame->buf[0])
        return AVERROR(ENOMEM);
    frame->data[0] = frame->buf[0]->data;
    // Asked for the file's own orientation, libtiff turns nothing.
    return TIFFReadRGBAImageOriented(tiff, frame->width, frame->height, (void *)frame->data[0],
                                     orientation, true)
               ? 0
               : latest_error();
}

int kg_tiff_decode(kg_tiff *tiff, const kg_tiff_page *page, AVFrame *frame) {
    errno = 0;
    if (!page->directory || !TIFFSetSubDirectory(tiff, page->directory))
        return latest_error();
    uint32_t width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    uint32_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    if (FFMAX(width, height) > KG_LARGEST_SIDE)
        return KG_ERROR_TOO_LARGE;
    if (!width || !height)
        return AVERROR_INVALIDDATA;
    if (!TIFFIsCODECConfigured(short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE)) ||
        long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return KG_ERROR_TIFF_KIND;
    frame->width = (int)width;
    frame->height = (int)height;
    int orientation = short_tag(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    int error = photometric_of(tiff) <= PHOTOMETRIC_RGB ? read_samples(tiff, page, frame)
                                                        : read_as_rgb(tiff, orientation, frame);
    return error < 0 ? error : kg_set_orientation(frame, orientation);
}
