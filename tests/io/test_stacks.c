// TIFF stacks as microscopes, ImageJ, OME's writers and Python save them.
#include "common/numbers.h"
#include "common/random.h"
#include "tests/support/media.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

enum { WIDTH = 40, HEIGHT = 24, TILE = 16 };

// Zero gives plain 8-bit grey.
typedef struct {
    const char *mode, *description;
    int bits, format, compression, samples, photometric, orientation;
    bool is_tiled, is_planar;
    double offset, gain; // From the test's own values.
    float resolution;
} style;

static kg_arena arena;

static int tear_down(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

// Pixel (0, 0) tells the page, and its sample.
static int value_at(int x, int y, int mark) {
    return 1 + mark + 4 * x + y;
}

static void put_sample(const style *saved, uint8_t *row, int index, int value) {
    double number = saved->offset + value * (saved->gain != 0 ? saved->gain : 1);
    if (saved->format == SAMPLEFORMAT_IEEEFP && saved->bits == 64)
        ((double *)row)[index] = number;
    else if (saved->format == SAMPLEFORMAT_IEEEFP)
        ((float *)row)[index] = (float)number;
    else if (saved->bits == 32)
        ((uint32_t *)row)[index] = (uint32_t)(int64_t)number;
    else if (saved->bits == 16)
        ((uint16_t *)row)[index] = (uint16_t)(int)number;
    else
        for (int i = 0, bit = index * saved->bits; i < saved->bits; i++, bit++)
            row[bit / 8] |= ((unsigned)(int)number >> (saved->bits - 1 - i) & 1) << (7 - bit % 8);
}

static void write_block(TIFF *tiff, const style *saved, int left, int top, int plane, int mark) {
    uint32_t width = TILE, height = saved->is_tiled ? TILE : 1;
    TIFFGetField(tiff, saved->is_tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH, &width);
    tmsize_t row_size = saved->is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
    uint8_t *block = kg_arena_alloc(&arena, height, row_size);
    int step = saved->is_planar ? 1 : saved->samples;
    for (int y = 0; y < (int)height; y++)
        for (int i = 0; i < (int)width * step; i++)
            put_sample(saved, block + y * row_size, i,
                       value_at(left + i / step, top + y, mark + 20 * (plane + i % step)));
    assert_true((saved->is_tiled ? TIFFWriteTile(tiff, block, left, top, 0, plane)
                                 : TIFFWriteScanline(tiff, block, top, plane)) > 0);
}

static void write_page(TIFF *tiff, style saved, int mark, int reduction, int kind) {
    saved.bits = saved.bits ? saved.bits : 8;
    saved.samples = kg_max(saved.samples, 1);
    const int tags[][2] = {{TIFFTAG_IMAGEWIDTH, WIDTH / reduction},
                           {TIFFTAG_IMAGELENGTH, HEIGHT / reduction},
                           {TIFFTAG_SUBFILETYPE, kind},
                           {TIFFTAG_BITSPERSAMPLE, saved.bits},
                           {TIFFTAG_SAMPLEFORMAT, saved.format},
                           {TIFFTAG_SAMPLESPERPIXEL, saved.samples},
                           {TIFFTAG_COMPRESSION, saved.compression},
                           {TIFFTAG_PHOTOMETRIC, kg_max(saved.photometric, PHOTOMETRIC_MINISBLACK)},
                           {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG + saved.is_planar},
                           {TIFFTAG_ORIENTATION, saved.orientation},
                           {TIFFTAG_ROWSPERSTRIP, saved.is_tiled ? 0 : 10},
                           {TIFFTAG_TILEWIDTH, saved.is_tiled * TILE},
                           {TIFFTAG_TILELENGTH, saved.is_tiled * TILE}};
    for (int i = 0; i < KG_COUNT(tags); i++)
        assert_true(!tags[i][1] || TIFFSetField(tiff, tags[i][0], tags[i][1]));
    if (saved.description)
        TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, saved.description);
    if (saved.resolution > 0) {
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, saved.resolution);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, saved.resolution);
    }
    for (int plane = 0; plane < (saved.is_planar ? saved.samples : 1); plane++)
        for (int y = 0; y < HEIGHT / reduction; y += saved.is_tiled ? TILE : 1)
            for (int x = 0; x < WIDTH / reduction; x += saved.is_tiled ? TILE : WIDTH)
                write_block(tiff, &saved, x, y, plane, mark);
    assert_true(TIFFWriteDirectory(tiff));
}

static void write_pages(const char *path, int first, int count, style saved) {
    TIFF *tiff = TIFFOpen(path, saved.mode ? saved.mode : "w");
    for (int page = first; page < first + count; page++, saved.description = NULL)
        write_page(tiff, saved, page, 1, 0);
    TIFFClose(tiff);
}
#define write_stack(path, count, ...)                                                              \
    write_pages(path, 0, count, (style){.mode = NULL, __VA_ARGS__})

// The marks of the frames that are read, such as "0 2 4", and a "!" if some are missing.
static const char *marks_of(kg_reader_settings settings) {
    kg_reader *reader;
    if (kg_reader_open(&reader, &settings, &test_log))
        fail_msg("%s", take_log());
    const char *marks = "";
    kg_video_frame frame;
    kg_status status;
    for (; (status = kg_reader_next(reader, &frame)) == KG_OK; kg_video_frame_release(&frame))
        marks = text_of("%s%s%d", marks, *marks ? " " : "", *frame.picture.planes[0].pixels - 1);
    kg_reader_close(&reader);
    assert_true(status == KG_END || status == KG_INCOMPLETE);
    return text_of("%s%s", marks, status == KG_END ? "" : "!");
}
#define assert_marks(expected, ...)                                                                \
    assert_string_equal(marks_of((kg_reader_settings){.input = __VA_ARGS__}), expected)
#define assert_refused(words, ...)                                                                 \
    assert_contains(refusal_of((kg_reader_settings){.input = __VA_ARGS__}), words)

static void every_kind_of_sample_keeps_its_picture(void **state) {
    (void)state;
    enum { INT = SAMPLEFORMAT_INT, FLOAT = SAMPLEFORMAT_IEEEFP };
    const style styles[] = {
        {.bits = 8},
        {.mode = "w8", .bits = 16, .gain = 257, .compression = COMPRESSION_ZSTD},
        {.mode = "wb", .bits = 16, .offset = 8000, .is_tiled = true},
        {.bits = 12, .gain = 16, .compression = COMPRESSION_PACKBITS},
        {.bits = 8, .format = INT, .offset = -128},
        {.bits = 16, .format = INT, .offset = -1000, .gain = 10, .compression = COMPRESSION_LZW},
        {.bits = 32, .offset = 1e6, .gain = 1e7, .compression = COMPRESSION_ADOBE_DEFLATE},
        {.mode = "wb", .bits = 32, .format = INT, .offset = -1e5, .gain = 1e3},
        {.bits = 32, .format = FLOAT, .offset = -1e-7, .gain = 1e-9, .is_tiled = true},
        {.bits = 64, .format = FLOAT, .gain = 1 / 255.0},
        {.bits = 16, .gain = 16, .samples = 3, .photometric = PHOTOMETRIC_RGB, .is_planar = true},
        {.samples = 3, .photometric = PHOTOMETRIC_RGB, .is_tiled = true}};
    for (int i = 0; i < KG_COUNT(styles); i++) {
        write_pages("kind.tif", 0, 3, styles[i]);
        assert_int_equal(read_video("kind.tif").count, 3);
        kg_plane first = picture_at("kind.tif", 0, &arena).planes[0];
        kg_plane last = picture_at("kind.tif", 2, &arena).planes[0];
        double gain = (kg_plane_row(&first, HEIGHT - 1)[WIDTH - 1] - *first.pixels) /
                      (value_at(WIDTH - 1, HEIGHT - 1, 0) - 1.0);
        assert_near(gain, 1.05, 0.25);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                assert_near(kg_plane_row(&last, y)[x] - *first.pixels,
                            gain * (value_at(x, y, 2) - 1), 1.5);
    }
    assert_string_equal(take_log(), "");
}

static void the_orientation_tag_is_followed(void **state) {
    (void)state;
    // Where the first stored pixel is shown, by the TIFF standard.
    static const int corners[8][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1},
                                      {0, 0}, {1, 0}, {1, 1}, {0, 1}};
    for (int i = 0; i < 8; i++) {
        write_stack("turned.tif", 1, .orientation = i + 1);
        kg_plane shown = picture_at("turned.tif", 0, &arena).planes[0];
        assert_int_equal(shown.width, i < 4 ? WIDTH : HEIGHT);
        const uint8_t *row = kg_plane_row(&shown, corners[i][1] * (shown.height - 1));
        assert_int_equal(row[corners[i][0] ? shown.width - 1 : 0], 1);
    }
}

static const char *ome(const char *pixels, const char *inside) {
    return text_of("<?xml version='1.0' encoding='UTF-8'?><OME UUID='urn:here'><Image>"
                   "<Pixels SizeX='40' SizeY='24' %s>%s</Pixels></Image></OME>",
                   pixels, inside);
}

static void a_channel_and_a_plane_must_be_chosen(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"ImageJ=1.54f\nimages=12\nchannels=2\nslices=3\nframes=2\nhyperstack=true\n", "5 11"},
        {"{\"shape\": [2, 3, 2, 24, 40, 1]}", "5 11"},
        {"{\"shape\": [2, 2, 3, 24, 40], \"axes\": \"CTZYX\"}", "8 11"},
        {ome("SizeC='2' SizeZ='3' SizeT='2' DimensionOrder='XYTCZ'", "<TiffData/>"), "10 11"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        write_stack("axes.tif", 12, .description = cases[i][0]);
        assert_marks(cases[i][1], "axes.tif", .channel = 2, .plane = 3);
        assert_refused("2 channels (choose one with --channel", "axes.tif", .plane = 1);
        assert_refused("3 planes (choose one with --plane", "axes.tif", .channel = 1);
        assert_refused("--channel is 3", "axes.tif", .channel = 3, .plane = 1);
    }
    assert_int_equal(try_kinegate("run", "axes.tif", "--frames", "-").status, 2);
    assert_int_equal(
        count_lines(
            kinegate("run", "axes.tif", "--frames", "-", "--channel", "1", "--plane", "2").out),
        2);
    write_stack("samples.tif", 2, .samples = 2);
    assert_refused("--channel", "samples.tif");
    assert_marks("20 21", "samples.tif", .channel = 2);
    make_pan("pan.y4m", 32, 32, 2);
    assert_refused("--channel", "pan.y4m", .channel = 2);
}

static void a_lone_axis_is_time(void **state) {
    (void)state;
    write_stack("plain.tif", 3, .description = "ImageJ=1.54f\nimages=3\nslices=3\nloop=false\n");
    assert_marks("0 1 2", "plain.tif");
    assert_string_equal(take_log(), "");
    write_stack("many.tif", 8,
                .description = "ImageJ=1.11a\nimages=8\nchannels=8\nhyperstack=true");
    assert_marks("0 1 2 3 4 5 6 7", "many.tif");
    assert_contains(take_log(), "channels are taken as frames");
    write_stack("saved alone.tif", 1,
                .description = "ImageJ=1.54f\nimages=90\nchannels=2\nframes=45");
    assert_marks("0", "saved alone.tif");
}

static void ome_places_pages_across_files_and_series(void **state) {
    (void)state;
    mkdir("set", 0700);
    const char *sizes = "SizeC='2' SizeZ='1' SizeT='2' DimensionOrder='XYCZT'";
    for (int channel = 0; channel < 2; channel++) {
        const char *inside =
            text_of("<TiffData IFD='1' FirstC='%d'><UUID FileName='old'>urn:here</UUID></TiffData>"
                    "<TiffData IFD='0' FirstC='%d' FirstT='1'><UUID>urn:here</UUID></TiffData>"
                    "<TiffData IFD='0' FirstC='%d'><UUID FileName='x'>urn:other</UUID></TiffData>",
                    channel, channel, !channel);
        write_pages(channel ? "set/red.tif" : "set/green.tif", 10 * channel, 2,
                    (style){.description = ome(sizes, inside)});
    }
    assert_marks("1 0", "set", .channel = 1);
    assert_marks("11 10", "set", .channel = 2);
    assert_string_equal(take_log(), "");
    write_stack("wells.tif", 4,
                .description =
                    ome("SizeT='2'", "<TiffData IFD='2' PlaneCount='2'/></Pixels></Image>"
                                     "<Image><Pixels SizeX='40' SizeY='24' SizeT='2'>"
                                     "<TiffData IFD='0' PlaneCount='2'/>"));
    assert_marks("2 3", "wells.tif");
    assert_contains(take_log(), "several series");
}

static void a_folder_gives_every_page_of_one_channel(void **state) {
    (void)state;
    mkdir("parts", 0700);
    write_pages("parts/run_10.tif", 5, 2, (style){0});
    write_pages("parts/run_9.tif", 0, 3, (style){0});
    assert_marks("0 1 2 5 6", "parts");
    mkdir("named", 0700);
    mkdir("depths", 0700);
    for (int i = 0; i < 6; i++)
        write_pages(text_of("named/cell_t%02d_ch%02d.tif", i / 2, i % 2), i, 1, (style){0});
    assert_refused("--channel", "named");
    assert_marks("1 3 5", "named", .channel = 2);
    for (int i = 0; i < 2; i++)
        write_pages(text_of("depths/t%d.tif", i), 3 * i, 3,
                    (style){.description = "ImageJ=1.54f\nimages=3\nslices=3\nspacing=0.5\n"});
    assert_refused("--plane", "depths");
    assert_marks("1 4", "depths", .plane = 2);
}

static void thumbnails_are_no_frames(void **state) {
    (void)state;
    for (int kind = 0; kind <= FILETYPE_REDUCEDIMAGE; kind++) {
        TIFF *tiff = TIFFOpen("thumbnails.tif", "w");
        for (int i = 0; i < 7; i++)
            write_page(tiff, (style){0}, i, i % 2 ? 1 : 4, i % 2 ? 0 : kind);
        TIFFClose(tiff);
        assert_marks("1 3 5", "thumbnails.tif");
        assert_int_equal(count_lines(take_log()), !kind);
    }
}

static void the_interval_and_the_pixel_size_are_read(void **state) {
    (void)state;
    const style styles[] = {
        {.description = "ImageJ=1.54f\nframes=3\nunit=\\u00B5m\nfinterval=1.5\ntunit=min\nfps=7",
         .resolution = 4},
        {.description = ome("SizeT='3' TimeIncrement='90000' TimeIncrementUnit='ms' "
                            "PhysicalSizeX='0.25' PhysicalSizeXUnit='&#181;m'",
                            "")},
        {.description = ome("SizeT='3' TimeIncrement='1'", "<Plane TheT='2' DeltaT='187'/>"
                                                           "<Plane TheT='0' DeltaT='7'/>"),
         .resolution = 101600}};
    for (int i = 0; i < KG_COUNT(styles); i++) {
        write_pages("timed.tif", 0, 3, styles[i]);
        reading stack = read_video("timed.tif");
        assert_near(stack.times[2], 180, 1e-6);
        assert_near(stack.info.pixel_size.height, 0.25, 1e-6);
        assert_string_equal(stack.info.pixel_size.unit, "um");
        assert_near(read_video("timed.tif", .rate = 10).times[2], 0.2, 1e-9);
    }
    assert_string_equal(kinegate("run", "timed.tif", "--scale", "auto", "--frames", "-").out,
                        kinegate("run", "timed.tif", "--scale", "0.25 um/px", "--frames", "-").out);
    write_stack("printed.tif", 2, .resolution = 300);
    outcome refused = try_kinegate("run", "printed.tif", "--scale", "auto", "--frames", "-");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "states no pixel size");
}

static uint8_t *put_number(uint8_t *at, uint32_t value, int size) {
    while (size--)
        *at++ = (uint8_t)(value >> 8 * size);
    return at;
}

// As ImageJ writes it: big-endian, the directory first, and then four pages of one pixel.
static void write_one_directory(const char *path, int bytes_cut, int zeros) {
    static const char description[] = "ImageJ=1.54f\nimages=4\nframes=4\n";
    enum { TAGS = 7, TEXT = 8 + 2 + 12 * TAGS + 4, PIXELS = TEXT + sizeof description };
    const uint32_t tags[TAGS][2] = {
        {TIFFTAG_IMAGEWIDTH, 1},          {TIFFTAG_IMAGELENGTH, 1},
        {TIFFTAG_BITSPERSAMPLE, 16},      {TIFFTAG_PHOTOMETRIC, 1},
        {TIFFTAG_IMAGEDESCRIPTION, TEXT}, {TIFFTAG_STRIPOFFSETS, PIXELS},
        {TIFFTAG_STRIPBYTECOUNTS, 2}};
    uint8_t file[PIXELS + 8 + 16] = "MM\0*\0\0\0\x08", *at = put_number(file + 8, TAGS, 2);
    for (int i = 0; i < TAGS; i++) {
        bool is_text = tags[i][0] == TIFFTAG_IMAGEDESCRIPTION;
        at = put_number(put_number(at, tags[i][0], 2), is_text ? TIFF_ASCII : TIFF_LONG, 2);
        at = put_number(put_number(at, is_text ? sizeof description : 1, 4), tags[i][1], 4);
    }
    memcpy(file + TEXT, description, sizeof description);
    for (int page = 0; page < 4; page++)
        put_number(file + PIXELS + 2 * page, page + 1, 2);
    put_number(at, zeros ? PIXELS + 8 : 0, 4); // The next directory, which is among them.
    memset(file + sizeof file - zeros, 0, zeros);
    write_bytes(path, file, zeros ? sizeof file : PIXELS + 8 - (size_t)bytes_cut);
}

static void one_directory_can_stand_for_many_pages(void **state) {
    (void)state;
    write_one_directory("large.tif", 0, 0);
    assert_marks("0 1 2 3", "large.tif");
    write_one_directory("large.tif", 0, 20); // A download that has not been filled in.
    assert_marks("0 1!", "large.tif");
    write_one_directory("large.tif", 3, 0);
    assert_marks("0 1!", "large.tif");
    take_log();
}

static void lost_pages_are_reported(void **state) {
    (void)state;
    write_stack("whole.tif", 4, .compression = COMPRESSION_NONE);
    size_t size;
    const char *whole = read_file("whole.tif", &size);
    write_bytes("cut.tif", whole, size * 5 / 8);
    assert_marks("0 1!", "cut.tif");
    TIFF *tiff = TIFFOpen("whole.tif", "r");
    TIFFSetDirectory(tiff, 1);
    char *damaged = memcpy(kg_arena_alloc(&arena, size, 1), whole, size);
    memset(damaged + TIFFCurrentDirOffset(tiff) + 2, 0, 24); // Its width and height.
    TIFFClose(tiff);
    write_bytes("hole.tif", damaged, size);
    assert_marks("0 2 3!", "hole.tif");
    take_log();
}

static void any_damage_ends_in_a_status(void **state) {
    (void)state;
    const style styles[] = {
        {.description = "ImageJ=1\nimages=2\nframes=2", .bits = 16, .is_tiled = true},
        {.description = ome("SizeT='2'", "<TiffData IFD='0' PlaneCount='2'/>"), .bits = 12}};
    kg_random random = {4};
    for (int i = 0; i < 600; i++) {
        write_pages("sound.tif", 0, 2, styles[i % 2]);
        size_t size;
        char *bytes = (char *)read_file("sound.tif", &size);
        bytes[(i % 4 < 2 ? size : size / 2) - 1 - kg_random_below(&random, 250)] =
            (char)kg_random_bits(&random);
        write_bytes("damaged.tif", bytes, size);
        kg_reader *reader;
        kg_video_frame frame;
        kg_status status =
            kg_reader_open(&reader, &(kg_reader_settings){.input = "damaged.tif"}, &test_log);
        while (status == KG_OK && (status = kg_reader_next(reader, &frame)) == KG_OK)
            kg_video_frame_release(&frame);
        kg_reader_close(&reader);
        const char *said = take_log();
        assert_true(status == KG_END || *said);
    }
}

static void a_stack_in_a_pipe_is_refused(void **state) {
    (void)state;
    write_stack("piped.tif", 3, .bits = 8);
    outcome refused = run("sh", "-c", "cat piped.tif | \"$0\" run - --frames -", KINEGATE);
    assert_int_equal(refused.status, 1);
    assert_contains(refused.err, "only from a file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_sample_keeps_its_picture),
        cmocka_unit_test(the_orientation_tag_is_followed),
        cmocka_unit_test(a_channel_and_a_plane_must_be_chosen),
        cmocka_unit_test(a_lone_axis_is_time),
        cmocka_unit_test(ome_places_pages_across_files_and_series),
        cmocka_unit_test(a_folder_gives_every_page_of_one_channel),
        cmocka_unit_test(thumbnails_are_no_frames),
        cmocka_unit_test(the_interval_and_the_pixel_size_are_read),
        cmocka_unit_test(one_directory_can_stand_for_many_pages),
        cmocka_unit_test(lost_pages_are_reported),
        cmocka_unit_test(any_damage_ends_in_a_status),
        cmocka_unit_test(a_stack_in_a_pipe_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_folder, tear_down);
}
