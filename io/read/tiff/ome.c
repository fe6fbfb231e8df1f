#include "io/read/tiff/ome.h"

#include <expat.h>

enum { TIME = KG_AXES, ID_SIZE = 128 };

// A <Pixels> element.
typedef struct {
    kg_stack_layout layout;
    int sizes[KG_AXES + 1], strides[KG_AXES + 1];
    bool has_pages, has_runs;
    int earliest, latest; // Of the times at which the first channel and plane have a DeltaT.
    double earliest_seconds, latest_seconds;
} series;

// A <TiffData> element: pages that follow each other.
typedef struct {
    int first_page, count;
    int64_t first_place;
    bool is_named_here, is_in_id;
    char file_id[ID_SIZE];
} page_run;

typedef struct {
    kg_stack_layout *layout;
    const char *file_name;
    char file_id[ID_SIZE];
    kg_labelled_page *pages;
    int count;
    series series;
    page_run run;
    int taken; // Series.
} parser;

bool kg_is_ome(const char *description) {
    return strstr(description, "<OME") || strstr(description, ":OME ");
}

static const char *attribute(const char **attributes, const char *name, const char *fallback) {
    for (; *attributes; attributes += 2)
        if (!strcmp(*attributes, name))
            return attributes[1];
    return fallback;
}

static void begin_series(parser *self, const char **attributes) {
    series *next = &self->series;
    *next = (series){.layout = *self->layout, .earliest = INT_MAX, .latest = -1};
    kg_stack_layout *layout = &next->layout;
    layout->width = kg_count_in(attribute(attributes, "SizeX", NULL), 0);
    layout->height = kg_count_in(attribute(attributes, "SizeY", NULL), 0);
    int channels = kg_count_in(attribute(attributes, "SizeC", NULL), 1); // Samples count too.
    next->sizes[KG_CHANNEL] = FFMAX(channels / layout->samples, 1);
    next->sizes[KG_PLANE] = kg_count_in(attribute(attributes, "SizeZ", NULL), 1);
    next->sizes[TIME] = kg_count_in(attribute(attributes, "SizeT", NULL), 1);
    const char *order = attribute(attributes, "DimensionOrder", "XYCZT");
    for (int axis = 0; axis <= TIME; axis++) {
        double stride = 1;
        for (int other = 0; other <= TIME; other++)
            if (strchrnul(order, "CZT"[other]) < strchrnul(order, "CZT"[axis]))
                stride *= next->sizes[other];
        next->strides[axis] = (int)fmin(stride, INT_MAX);
    }
    memcpy(layout->sizes, next->sizes, sizeof layout->sizes);
    memcpy(layout->strides, next->strides, sizeof layout->strides);
    layout->has_time = next->sizes[TIME] > 1;
    layout->claimed = 0;
    layout->interval = kg_seconds_of(kg_number_in(attribute(attributes, "TimeIncrement", NULL), 0),
                                     attribute(attributes, "TimeIncrementUnit", "s"));
    double width = kg_number_in(attribute(attributes, "PhysicalSizeX", NULL), 0);
    if (width > 0)
        layout->pixel = kg_pixel_size_of(
            width, kg_number_in(attribute(attributes, "PhysicalSizeY", NULL), width),
            attribute(attributes, "PhysicalSizeXUnit", "um"));
}

static void begin_run(parser *self, const char **attributes) {
    static const char *const firsts[] = {"FirstC", "FirstZ", "FirstT"};
    const char *page = attribute(attributes, "IFD", NULL);
    const char *count =
        attribute(attributes, "PlaneCount", attribute(attributes, "NumPlanes", NULL));
    self->run = (page_run){.first_page = kg_count_in(page, 0),
                           .count = count  ? kg_count_in(count, 0)
                                    : page ? 1
                                           : self->count,
                           .is_named_here = true};
    for (int axis = 0; axis <= TIME; axis++)
        self->run.first_place += (int64_t)self->series.strides[axis] *
                                 kg_count_in(attribute(attributes, firsts[axis], NULL), 0);
}

static void note_plane(series *current, const char **attributes) {
    double seconds = kg_number_in(attribute(attributes, "DeltaT", NULL), NAN) *
                     kg_seconds_of(1, attribute(attributes, "DeltaTUnit", "s"));
    int time = kg_count_in(attribute(attributes, "TheT", NULL), 0);
    if (isnan(seconds) || kg_count_in(attribute(attributes, "TheC", NULL), 0) ||
        kg_count_in(attribute(attributes, "TheZ", NULL), 0))
        return;
    if (time < current->earliest) {
        current->earliest = time;
        current->earliest_seconds = seconds;
    }
    if (time > current->latest) {
        current->latest = time;
        current->latest_seconds = seconds;
    }
}

// A writer that is given one frame at a time makes a series of each.
static bool is_wanted(const parser *self) {
    const kg_stack_layout *layout = &self->series.layout;
    return layout->width == self->layout->width && layout->height == self->layout->height &&
           (!self->taken || (!layout->has_time && !self->layout->has_time));
}

static void end_run(parser *self) {
    series *current = &self->series;
    const page_run *run = &self->run;
    current->has_runs = true;
    if (!run->is_named_here && (!*self->file_id || !strstr(run->file_id, self->file_id))) {
        current->layout.has_other_files = true;
        return;
    }
    current->has_pages = true;
    current->layout.claimed = FFMAX(current->layout.claimed, run->first_page + run->count);
    for (int i = 0; i < run->count && run->first_page + i < self->count; i++) {
        kg_labelled_page *page = &self->pages[run->first_page + i];
        int64_t place = run->first_place + i;
        for (int axis = 0; axis < KG_AXES; axis++)
            page->place[axis] = (int)(place / current->strides[axis] % current->sizes[axis]);
        page->time = (int64_t)self->taken * INT_MAX + place;
        page->is_left_out |= !is_wanted(self);
    }
}

static void end_series(parser *self) {
    series *current = &self->series;
    if (!current->has_runs && !self->taken) {
        self->run = (page_run){.count = self->count, .is_named_here = true};
        end_run(self);
    }
    if (current->has_pages && !is_wanted(self) && current->layout.has_time)
        self->layout->has_other_series = true;
    if (!current->has_pages || !is_wanted(self) || self->taken++)
        return;
    *self->layout = current->layout;
    // The times that were kept beat the one that was planned.
    if (current->latest > current->earliest && current->latest_seconds > current->earliest_seconds)
        self->layout->interval =
            kg_seconds_of((current->latest_seconds - current->earliest_seconds) /
                              (current->latest - current->earliest),
                          "s");
}

static bool is_element(const char *name, const char *wanted) {
    const char *colon = strchr(name, ':');
    return !strcmp(colon ? colon + 1 : name, wanted);
}

static void begin_element(void *user, const char *name, const char **attributes) {
    parser *self = user;
    if (is_element(name, "OME")) {
        av_strlcpy(self->file_id, attribute(attributes, "UUID", ""), ID_SIZE);
    } else if (is_element(name, "Pixels")) {
        begin_series(self, attributes);
    } else if (is_element(name, "TiffData")) {
        begin_run(self, attributes);
    } else if (is_element(name, "UUID")) {
        self->run.is_in_id = true;
        self->run.is_named_here = !strcmp(attribute(attributes, "FileName", ""), self->file_name);
    } else if (is_element(name, "Plane")) {
        note_plane(&self->series, attributes);
    }
}

static void add_text(void *user, const char *text, int size) {
    parser *self = user;
    if (self->run.is_in_id)
        av_strlcatf(self->run.file_id, ID_SIZE, "%.*s", size, text);
}

static void end_element(void *user, const char *name) {
    parser *self = user;
    self->run.is_in_id = false;
    if (self->series.sizes[TIME] && is_element(name, "TiffData"))
        end_run(self);
    if (is_element(name, "Pixels"))
        end_series(self);
}

int kg_ome_read(kg_stack_layout *layout, const char *description, const char *path,
                kg_labelled_page *pages, int count) {
    parser self = {
        .layout = layout, .file_name = av_basename(path), .pages = pages, .count = count};
    XML_Parser xml = XML_ParserCreate(NULL);
    if (!xml)
        return AVERROR(ENOMEM);
    XML_SetUserData(xml, &self);
    XML_SetElementHandler(xml, begin_element, end_element);
    XML_SetCharacterDataHandler(xml, add_text);
    XML_Parse(xml, description, (int)FFMIN(strlen(description), INT_MAX), true);
    enum XML_Error error = XML_GetErrorCode(xml);
    XML_ParserFree(xml);
    if (error == XML_ERROR_NO_MEMORY)
        return AVERROR(ENOMEM);
    return error && !self.taken ? KG_ERROR_OME : 0;
}
