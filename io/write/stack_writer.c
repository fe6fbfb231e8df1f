#include "io/write/stack_writer.h"

#include "common/numbers.h"
#include "io/convert/filters.h"
#include "io/convert/levels.h"
#include "io/convert/scaler.h"
#include "io/data/destination.h"
#include "io/frame_ref.h"
#include "io/read/image_series.h"

#include <libavutil/bprint.h>
#include <libavutil/pixdesc.h>
#include <string.h>
#include <tiffio.h>

enum { MOST_OPEN_FILES = 32 };

struct kg_stack_writer {
    const kg_logger *log;
    char path[KG_PATH_SIZE];
    kg_video_info info;
    kg_page_filter *filter;
    void *context;
    kg_arena arena;
    TIFF *tiff;
    kg_status status;
    bool has_warned;
    int frames;

    int channels, count;     // A frame has `count` pages: each channel of each plane.
    kg_image_series *series; // One for each of those. Null for a video.
    AVFrame *decoded;
    int samples, bytes; // Of a pixel, and of a sample.
    int sign_bit;       // Signed integers are decoded with this flipped.
    kg_filter_plan turns;
    kg_scaler scaler;
    float *source, *target;
    uint8_t *page;
};

static kg_status check(kg_stack_writer *writer, int error) {
    char shown[KG_PATH_SIZE];
    if (error < 0 && !writer->status) {
        kg_output_name(shown, writer->path);
        writer->status =
            kg_fail(writer->log, KG_FAILED, "cannot write %s: %s", shown, kg_av_reason(error));
    }
    return writer->status;
}

static int latest_error(void) {
    return AVERROR(errno ? errno : EIO);
}

static int open_series(kg_stack_writer *writer, const kg_image_series *analysed) {
    const int *sizes = analysed->sizes, *chosen = analysed->chosen;
    writer->channels = sizes[KG_CHANNEL];
    writer->count = sizes[KG_CHANNEL] * sizes[KG_PLANE];
    writer->series = kg_arena_alloc(&writer->arena, writer->count, sizeof *writer->series);
    if (!writer->series)
        return AVERROR(ENOMEM);
    for (int i = 0; i < writer->count; i++) {
        kg_reader_settings settings = {
            .input = analysed->input,
            .channel = sizes[KG_CHANNEL] > 1 ? i % writer->channels + 1 : chosen[KG_CHANNEL],
            .plane = sizes[KG_PLANE] > 1 ? i / writer->channels + 1 : chosen[KG_PLANE]};
        // The reader has given its warnings already.
        if (kg_image_series_open(&writer->series[i], &settings, NULL))
            return AVERROR_INVALIDDATA;
    }
    return 0;
}

kg_status kg_stack_writer_open(kg_stack_writer **writer, const char *path,
                               const kg_video_info *info, kg_page_filter *filter, void *context,
                               const kg_logger *log) {
    kg_stack_writer *self = *writer = av_mallocz(sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    *self = (kg_stack_writer){log, .info = *info, filter, context, .channels = 1, .count = 1};
    av_strlcpy(self->path, path, sizeof self->path);
    if (!(self->decoded = av_frame_alloc()))
        return check(self, AVERROR(ENOMEM));
    return check(self, info->images ? open_series(self, info->images) : 0);
}

static int samples_of(const AVPixFmtDescriptor *format) {
    return format->nb_components > 2 || format->flags & AV_PIX_FMT_FLAG_PAL ? 3 : 1;
}

static int bytes_of(const AVPixFmtDescriptor *format) {
    return format->flags & AV_PIX_FMT_FLAG_FLOAT ? 4 : format->comp[0].depth > 8 ? 2 : 1;
}

static size_t page_size(const kg_stack_writer *writer) {
    return (size_t)writer->info.width * writer->info.height * writer->samples * writer->bytes;
}

// The first page sets the depth of all.
static int create(kg_stack_writer *writer, const AVFrame *first) {
    const double directory_size = 1000, largest_plain_tiff = 4e9;
    const kg_video_info *info = &writer->info;
    writer->samples = samples_of(av_pix_fmt_desc_get(first->format));
    writer->bytes = bytes_of(av_pix_fmt_desc_get(first->format));
    uint16_t kind = 0;
    if (writer->series && writer->series->tiff)
        TIFFGetField(writer->series->tiff, TIFFTAG_SAMPLEFORMAT, &kind);
    writer->sign_bit =
        kind == SAMPLEFORMAT_INT && writer->bytes < 4 ? 1 << (8 * writer->bytes - 1) : 0;
    size_t pixels = (size_t)info->width * info->height;
    writer->source = kg_arena_floats(&writer->arena, pixels);
    writer->target = kg_arena_floats(&writer->arena, pixels);
    writer->page = kg_arena_alloc(&writer->arena, page_size(writer), 1);
    // A video's length and rate are only a guess.
    double frames = writer->series ? writer->series->count
                                   : 2 * info->duration * av_q2d(kg_av_ratio(info->rate));
    double size = ((double)page_size(writer) + directory_size) * writer->count * frames;
    return writer->arena.failed ? AVERROR(ENOMEM)
                                : kg_tiff_create(&writer->tiff, writer->path,
                                                 !(size > 0 && size < largest_plain_tiff));
}

// Gives null if the frame's own samples can be stored.
static int convert(kg_stack_writer *writer, const AVFrame *frame, AVFrame **converted) {
    static const enum AVPixelFormat formats[2][3] = {
        {AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16, AV_PIX_FMT_GRAYF32},
        {AV_PIX_FMT_GBRP, AV_PIX_FMT_GBRP16, AV_PIX_FMT_GBRPF32}};
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    kg_layout layout = {writer->info.width, writer->info.height,
                        formats[writer->samples > 1][writer->bytes / 2], true,
                        AVCOL_SPC_UNSPECIFIED};
    if (writer->turns.transpose)
        FFSWAP(int, layout.width, layout.height);
    bool is_plain = format->comp[0].depth >= 8 && !format->comp[0].shift &&
                    !(format->flags & AV_PIX_FMT_FLAG_PAL) &&
                    (format->nb_components < 3 || kg_is_rgb(frame));
    bool fits = samples_of(format) == writer->samples && bytes_of(format) == writer->bytes &&
                frame->width == layout.width && frame->height == layout.height;
    return is_plain && fits ? 0 : kg_scale(&writer->scaler, frame, &layout, converted);
}

static void read_samples(const kg_stack_writer *writer, const AVFrame *frame, int sample) {
    const kg_filter_plan *turns = &writer->turns;
    ptrdiff_t width = writer->info.width, right = turns->flip_x ? -1 : 1,
              down = turns->flip_y ? -width : width;
    float *corner = writer->source + turns->flip_x * (width - 1) +
                    turns->flip_y * (writer->info.height - 1) * width;
    if (turns->transpose)
        FFSWAP(ptrdiff_t, right, down);
    for (int y = 0; y < frame->height; y++) {
        float line[KG_LARGEST_SIDE], offset = writer->bytes == 4 ? 0 : (float)writer->sign_bit;
        kg_read_samples(frame, sample, 0, y, 1, frame->width, line);
        for (int x = 0; x < frame->width; x++)
            corner[y * down + x * right] = line[x] - offset;
    }
}

static void store_samples(const kg_stack_writer *writer, int sample) {
    int pixels = writer->info.width * writer->info.height, bytes = writer->bytes,
        samples = writer->samples, sign_bit = writer->sign_bit;
    const float *restrict values = writer->target;
    uint8_t *restrict page = writer->page + sample * bytes;
    for (int i = 0; i < pixels; i++) {
        int whole = sign_bit ^ (int)kg_clampf(values[i] + (float)sign_bit + 0.5f, 0,
                                              bytes == 1 ? UINT8_MAX : UINT16_MAX);
        if (bytes == 1)
            page[i * samples] = (uint8_t)whole;
        else if (bytes == 2)
            ((uint16_t *)page)[i * samples] = (uint16_t)whole;
        else
            ((float *)page)[i * samples] = values[i];
    }
}

static int fill_page(kg_stack_writer *writer, const AVFrame *frame) {
    int width = writer->info.width, height = writer->info.height;
    kg_plane source = {(uint8_t *)writer->source, width * (int)sizeof(float), width, height},
             target = source;
    target.pixels = (uint8_t *)writer->target;
    if (writer->series)
        writer->turns = (kg_filter_plan){0};
    kg_filter_plan_update(&writer->turns, frame);
    AVFrame *converted = NULL;
    int error = convert(writer, frame, &converted);
    for (int sample = 0; error >= 0 && sample < writer->samples; sample++) {
        read_samples(writer, converted ? converted : frame, sample);
        memset(writer->target, 0, (size_t)target.stride * height);
        writer->filter(writer->context, &target, &source);
        store_samples(writer, sample);
    }
    av_frame_free(&converted);
    return error;
}

static int write_page(const kg_stack_writer *writer) {
    TIFF *tiff = writer->tiff;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, writer->info.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, writer->info.height);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, writer->info.height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, writer->samples);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * writer->bytes);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                 writer->bytes == 4 ? SAMPLEFORMAT_IEEEFP
                 : writer->sign_bit ? SAMPLEFORMAT_INT
                                    : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 writer->samples > 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    errno = 0;
    bool written = TIFFWriteEncodedStrip(tiff, 0, writer->page, (tmsize_t)page_size(writer)) >= 0 &&
                   TIFFWriteDirectory(tiff);
    return written ? 0 : latest_error();
}

// False if it cannot be read.
static bool decode_page(kg_stack_writer *writer, kg_image_series *series,
                        const kg_video_frame *frame) {
    int place = (int)lrint(frame->time * av_q2d(kg_av_ratio(writer->info.rate)));
    if (place < series->count && kg_image_series_decode(series, place, writer->decoded) >= 0)
        return true;
    if (!writer->has_warned)
        kg_log(writer->log, KG_LOG_WARNING,
               "an image of frame %d cannot be read, so its page is black", place);
    writer->has_warned = true;
    return false;
}

static int add_page(kg_stack_writer *writer, int index, const kg_video_frame *frame) {
    const AVFrame *own = frame->ref ? frame->ref->original : NULL;
    if (!own) { // It was pushed.
        kg_av_view(writer->decoded, &frame->picture);
        own = writer->decoded;
    }
    // A series is asked for its first page in any case, to learn whether that is signed.
    bool decodes = writer->count > 1 || (writer->series && !writer->tiff);
    bool is_lost = decodes && !decode_page(writer, &writer->series[index], frame);
    const AVFrame *image = decodes && !is_lost ? writer->decoded : own;
    int error = writer->tiff ? 0 : create(writer, image);
    if (writer->count > MOST_OPEN_FILES)
        kg_tiff_close(&writer->series[index].tiff);
    if (error >= 0 && !is_lost)
        error = fill_page(writer, image);
    else if (error >= 0)
        memset(writer->page, 0, page_size(writer));
    return error < 0 ? error : write_page(writer);
}

kg_status kg_stack_writer_write(kg_stack_writer *writer, const kg_video_frame *frame) {
    for (int i = 0; i < writer->count && !writer->status; i++)
        check(writer, add_page(writer, i, frame));
    writer->frames++;
    return writer->status;
}

// With no decimal point, which would follow the locale.
static void add_quantity(AVBPrint *xml, const char *name, double value, const char *unit) {
    int exponent = value > 0 && isfinite(value) ? (int)floor(log10(value)) - 8 : 0;
    if (value > 0 && isfinite(value))
        av_bprintf(xml, " %s=\"%.0fe%d\" %sUnit=\"%s\"", name, value / pow(10, exponent), exponent,
                   name, unit);
}

// It counts the frames, so it is added last.
static int describe(const kg_stack_writer *writer) {
    static const char *const types[2][3] = {{"uint8", "uint16", "float"}, {"int8", "int16"}};
    const kg_pixel_size *pixel = &writer->info.pixel_size;
    AVBPrint xml;
    av_bprint_init(&xml, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(
        &xml,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
        "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\"><Image ID=\"Image:0\">"
        "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XYCZT\" Type=\"%s\" Interleaved=\"%s\" "
        "SizeX=\"%d\" "
        "SizeY=\"%d\" SizeC=\"%d\" SizeZ=\"%d\" SizeT=\"%d\"",
        types[writer->sign_bit > 0][writer->bytes / 2], writer->samples > 1 ? "true" : "false",
        writer->info.width, writer->info.height, writer->channels * writer->samples,
        writer->count / writer->channels, writer->frames);
    if (pixel->unit) {
        const char *unit = strcmp(pixel->unit, "um") ? pixel->unit : "&#181;m";
        add_quantity(&xml, "PhysicalSizeX", pixel->width, unit);
        add_quantity(&xml, "PhysicalSizeY", pixel->height, unit);
    }
    add_quantity(&xml, "TimeIncrement",
                 writer->series ? writer->series->interval
                                : 1 / av_q2d(kg_av_ratio(writer->info.rate)),
                 "s");
    av_bprintf(&xml, ">");
    for (int i = 0; i < writer->channels; i++)
        av_bprintf(&xml, "<Channel ID=\"Channel:0:%d\" SamplesPerPixel=\"%d\"/>", i,
                   writer->samples);
    av_bprintf(&xml, "<TiffData IFD=\"0\" PlaneCount=\"%d\"/></Pixels></Image></OME>",
               writer->frames * writer->count);
    errno = 0;
    bool written = av_bprint_is_complete(&xml) && TIFFSetDirectory(writer->tiff, 0) &&
                   TIFFSetField(writer->tiff, TIFFTAG_IMAGEDESCRIPTION, xml.str) &&
                   TIFFRewriteDirectory(writer->tiff);
    int error = written ? 0 : latest_error();
    av_bprint_finalize(&xml, NULL);
    return error;
}

kg_status kg_stack_writer_close(kg_stack_writer **writer) {
    kg_stack_writer *self = *writer;
    if (!self)
        return KG_OK;
    kg_status status = check(self, self->tiff && !self->status ? describe(self) : 0);
    kg_tiff_close(&self->tiff);
    for (int i = 0; self->series && i < self->count; i++)
        kg_image_series_close(&self->series[i]);
    kg_scaler_close(&self->scaler);
    av_frame_free(&self->decoded);
    kg_arena_free(&self->arena);
    av_freep(writer);
    return status;
}
