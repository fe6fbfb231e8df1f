#include "io/read/tiff/layout.h"

#include "common/numbers.h"

#include <jansson.h>
#include <tiffio.h>

enum { MOST_PAGES = 1 << 24 };

// Micro as typed, as two letters of Unicode, in Latin-1, and as ImageJ escapes it.
#define MICRO(unit)                                                                                \
    "u" unit ",\u00b5" unit ",\u03bc" unit ",\xb5" unit ",\\u00B5" unit ",\\u03BC" unit

double kg_seconds_of(double count, const char *unit) {
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"ns,nsec", 1e-9},
                 {MICRO("s") "," MICRO("sec") ",microsecond,microseconds", 1e-6},
                 {"ms,msec,millisec,millisecond,milliseconds", 1e-3},
                 {"s,sec,secs,second,seconds", 1},
                 {"m,min,mins,minute,minutes", 60},
                 {"h,hr,hrs,hour,hours", 3600},
                 {"d,day,days", 86400}};
    for (int i = 0; i < KG_COUNT(units); i++) {
        double seconds = count * units[i].seconds;
        if (av_match_name(unit, units[i].names))
            return seconds >= 1e-9 && seconds <= 1e9 ? seconds : 0;
    }
    return 0;
}

kg_pixel_size kg_pixel_size_of(double width, double height, const char *unit) {
    static const char *const units[][2] = {
        {"nm", "nm,nanometer,nanometers"},
        {"um", MICRO("m") ",micron,microns,micrometer,micrometers,micrometre"},
        {"mm", "mm,millimeter,millimeters"},
        {"cm", "cm,centimeter,centimeters"},
        {"m", "m,meter,meters"},
        {"km", "km"},
        {"in", "in,inch,inches"},
        {"ft", "ft"}};
    bool is_sound = FFMIN(width, height) >= 1e-12 && FFMAX(width, height) <= 1e12;
    for (int i = 0; is_sound && i < KG_COUNT(units); i++)
        if (av_match_name(unit, units[i][1]))
            return (kg_pixel_size){width, height, units[i][0]};
    return (kg_pixel_size){0};
}

double kg_number_in(const char *text, double fallback) {
    double value;
    return text && av_sscanf(text, "%lf", &value) == 1 && isfinite(value) ? value : fallback;
}

int kg_count_in(const char *text, int least) {
    return (int)av_clipd(kg_number_in(text, least), least, MOST_PAGES);
}

// Cameras and editors fill the resolution in with one of these, whatever the picture shows.
static bool is_for_printing(double per_inch) {
    static const double usual[] = {1, 2.54, 72, 96, 100, 150, 180, 200, 240, 300, 350, 600};
    for (int i = 0; i < KG_COUNT(usual); i++)
        if (fabs(per_inch / usual[i] - 1) < 0.005)
            return true;
    return false;
}

// `unit` is null for the one in the file's tags.
static kg_pixel_size read_resolution(TIFF *tiff, const char *unit) {
    float across = 0, down = 0;
    uint16_t tagged = RESUNIT_INCH;
    TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &across);
    if (!TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &down))
        down = across;
    TIFFGetField(tiff, TIFFTAG_RESOLUTIONUNIT, &tagged);
    if (!(across > 0 && down > 0))
        return (kg_pixel_size){0};
    if (unit)
        return kg_pixel_size_of(1.0 / across, 1.0 / down, unit);
    double millimetres = tagged == RESUNIT_CENTIMETER ? 10 : 25.4;
    if (tagged == RESUNIT_NONE || is_for_printing(across * 25.4 / millimetres))
        return (kg_pixel_size){0};
    bool is_tiny = millimetres / across < 0.1;
    double length = is_tiny ? 1000 * millimetres : millimetres;
    return kg_pixel_size_of(length / across, length / down, is_tiny ? "um" : "mm");
}

static const char *value_of(const AVDictionary *entries, const char *key, const char *fallback) {
    const AVDictionaryEntry *entry = av_dict_get(entries, key, NULL, 0);
    return entry ? entry->value : fallback;
}

// Lines of key=value. Channels change fastest, and then slices.
static void read_imagej(kg_stack_layout *layout, TIFF *tiff, const char *text) {
    AVDictionary *entries = NULL;
    while (*text) {
        char key[32], value[32];
        if (av_sscanf(text, "%31[^=\n]=%31[^\r\n]", key, value) == 2)
            av_dict_set(&entries, key, value, 0);
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    layout->is_unbroken = true;
    layout->claimed = kg_count_in(value_of(entries, "images", NULL), 1);
    layout->sizes[KG_PLANE] = kg_count_in(value_of(entries, "slices", NULL), 1);
    int channels = kg_count_in(value_of(entries, "channels", NULL), 1);
    int frames = kg_count_in(value_of(entries, "frames", NULL), 1);
    // Some writers count the colours of RGB as channels.
    bool are_samples =
        channels == layout->samples && layout->claimed == (int64_t)frames * layout->sizes[KG_PLANE];
    layout->sizes[KG_CHANNEL] = layout->strides[KG_PLANE] = are_samples ? 1 : channels;
    layout->has_time = frames > 1;
    layout->interval = kg_seconds_of(kg_number_in(value_of(entries, "finterval", NULL), 0),
                                     value_of(entries, "tunit", "s"));
    layout->has_plain_slices = layout->interval > 0 || (!value_of(entries, "hyperstack", NULL) &&
                                                        !value_of(entries, "spacing", NULL));
    if (layout->interval == 0)
        layout->interval = kg_seconds_of(1 / kg_number_in(value_of(entries, "fps", NULL), -1), "s");
    layout->pixel = read_resolution(tiff, value_of(entries, "unit", NULL));
    av_dict_free(&entries);
}

static int length_at(const json_t *shape, int index) {
    return (int)av_clip64(json_integer_value(json_array_get(shape, index)), 1, MOST_PAGES);
}

// An array's shape, as {"shape": [10, 2, 480, 640], "axes": "TCYX"}. Of axes with other names or
// none, the first is time, and the rest must be chosen from as channels and planes are.
static void read_shape(kg_stack_layout *layout, const json_t *description) {
    const json_t *shape = json_object_get(description, "shape");
    const char *names = json_string_value(json_object_get(description, "axes"));
    int count = (int)json_array_size(shape), first = 0;
    if (!names || strlen(names) != (size_t)count)
        names = NULL;
    double in_page = (double)layout->width * layout->height * layout->samples;
    for (double values = 1; count > 0 && values < in_page;)
        values *= length_at(shape, --count);
    while (first < count && length_at(shape, first) == 1)
        first++;
    int pages = 1;
    for (int i = count - 1; i >= first; i--) {
        int length = length_at(shape, i), name = names ? names[i] : '?';
        bool is_named = name == 'C' || name == 'Z';
        bool is_time = name == 'T' || (!is_named && i == first && !layout->has_time);
        bool has_channel = layout->sizes[KG_CHANNEL] > 1 || (names && strchr(names, 'C'));
        int axis = name == 'C' || (!is_named && !has_channel) ? KG_CHANNEL : KG_PLANE;
        layout->has_time |= is_time && length > 1;
        if (!is_time && length > 1) {
            layout->sizes[axis] = length;
            layout->strides[axis] = pages;
        }
        pages = (int)FFMIN((int64_t)pages * length, MOST_PAGES);
    }
    layout->claimed = pages;
    layout->is_unbroken = true;
}

void kg_layout_read(kg_stack_layout *layout, kg_tiff *tiff) {
    const char *text = kg_tiff_description(tiff);
    if (av_strstart(text, "ImageJ=", NULL) || av_strstart(text, "SCIFIO=", NULL)) {
        read_imagej(layout, tiff, text);
        return;
    }
    layout->pixel = read_resolution(tiff, NULL);
    json_t *description = *text == '{' ? json_loads(text, 0, NULL) : NULL;
    if (json_is_array(json_object_get(description, "shape")))
        read_shape(layout, description);
    json_decref(description);
}

void kg_layout_label(const kg_stack_layout *layout, kg_labelled_page *pages, int count) {
    for (int i = 0, number = 0; i < count; i++) {
        for (int axis = 0; axis < KG_AXES; axis++)
            pages[i].place[axis] = number / layout->strides[axis] % layout->sizes[axis];
        pages[i].time = number;
        number += !pages[i].is_left_out;
    }
}
