#include "io/convert/filters.h"

#include "io/system/optional.h"

#include <stdlib.h>

void kg_filter_plan_update(kg_filter_plan *plan, const AVFrame *frame) {
    enum { SMALLEST_TO_DEINTERLACE = 8 };
    plan->deinterlace = (plan->deinterlace || kg_av_is_interlaced(frame)) &&
                        FFMIN(frame->width, frame->height) >= SMALLEST_TO_DEINTERLACE;
    const AVFrameSideData *side = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!side)
        return;
    // It shows (x, y) at (m[0] x + m[3] y, m[1] x + m[4] y). Other angles go to the nearest
    // quarter.
    const int32_t *m = (const int32_t *)side->data;
    plan->transpose = llabs(m[1]) + llabs(m[3]) > llabs(m[0]) + llabs(m[4]);
    plan->flip_x = m[plan->transpose ? 3 : 0] < 0;
    plan->flip_y = m[plan->transpose ? 1 : 4] < 0;
}

int kg_set_orientation(AVFrame *frame, int orientation) {
    enum { ONE = 1 << 16, LAST_ONE = 1 << 30 };
    static const int8_t turns[8][4] = {{1, 0, 0, 1}, {-1, 0, 0, 1}, {-1, 0, 0, -1}, {1, 0, 0, -1},
                                       {0, 1, 1, 0}, {0, 1, -1, 0}, {0, -1, -1, 0}, {0, -1, 1, 0}};
    const int8_t *m = turns[orientation >= 1 && orientation <= 8 ? orientation - 1 : 0];
    const int32_t matrix[9] = {m[0] * ONE, m[1] * ONE, 0, m[2] * ONE, m[3] * ONE,
                               0,          0,          0, LAST_ONE};
    AVFrameSideData *side =
        av_frame_new_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX, sizeof matrix);
    if (!side)
        return AVERROR(ENOMEM);
    memcpy(side->data, matrix, sizeof matrix);
    return 0;
}

// Adds a filter to the end of the chain, unless `*error` is already set.
static void append(kg_filters *filters, const char *name, const char *arguments, int *error) {
    const kg_filter_library *library = kg_load_filters();
    AVFilterContext *filter = NULL;
    if (*error >= 0)
        *error = library->avfilter_graph_create_filter(&filter, library->avfilter_get_by_name(name),
                                                       name, arguments, NULL, filters->graph);
    if (*error >= 0 && filters->sink)
        *error = library->avfilter_link(filters->sink, 0, filter, 0);
    filters->sink = filter;
}

int kg_filters_open(kg_filters *filters, const AVFrame *frame, const kg_filter_plan *plan) {
    static const char *const turns[2][2] = {{"cclock_flip", "cclock"}, {"clock", "clock_flip"}};
    const kg_filter_library *library = kg_load_filters();
    if (!library)
        return KG_ERROR_NO_LIBRARY;
    *filters =
        (kg_filters){library->avfilter_graph_alloc(), .layout = kg_layout_of(frame), .plan = *plan};
    if (!filters->graph)
        return AVERROR(ENOMEM);
    filters->graph->nb_threads = 1;
    char input[160];
    snprintf(input, sizeof input, "video_size=%dx%d:pix_fmt=%d:time_base=1/25", frame->width,
             frame->height, frame->format);
#if LIBAVFILTER_VERSION_INT >= AV_VERSION_INT(9, 16, 100)
    av_strlcatf(input, sizeof input, ":colorspace=%d:range=%d", frame->colorspace,
                frame->color_range);
#endif
    int error = 0;
    append(filters, "buffer", input, &error);
    filters->source = filters->sink;
    if (plan->deinterlace)
        append(filters, "bwdif", "mode=send_frame:deint=interlaced", &error);
    if (plan->transpose)
        append(filters, "transpose", turns[plan->flip_x][plan->flip_y], &error);
    if (!plan->transpose && plan->flip_y) // Before hflip, whose copy makes its strides positive.
        append(filters, "vflip", NULL, &error);
    if (!plan->transpose && plan->flip_x)
        append(filters, "hflip", NULL, &error);
    append(filters, "buffersink", NULL, &error);
    if (error >= 0)
        error = library->avfilter_graph_config(filters->graph, NULL);
    if (error < 0)
        kg_filters_close(filters);
    return error;
}

void kg_filters_close(kg_filters *filters) {
    if (filters->graph)
        kg_load_filters()->avfilter_graph_free(&filters->graph);
    *filters = (kg_filters){0};
}

int kg_filters_send(kg_filters *filters, AVFrame *frame) {
    return kg_load_filters()->av_buffersrc_add_frame(filters->source, frame);
}

int kg_filters_receive(kg_filters *filters, AVFrame *frame) {
    return kg_load_filters()->av_buffersink_get_frame(filters->sink, frame);
}
