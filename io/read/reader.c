#include "io/read/reader.h"

#include "common/clock.h"
#include "io/convert/converter.h"
#include "io/frame_ref.h"
#include "io/read/feed.h"
#include "io/read/level_samples.h"
#include "io/system/wait.h"

#include <libavutil/fifo.h>
#include <stdlib.h>

struct kg_reader {
    kg_feed feed;
    kg_converter converter;
    kg_video_info info;
    kg_throttle throttle;
    double connected;        // The time of the first frame since the last outage.
    AVRational pixel_aspect; // Of the first frame, as it was coded.
    kg_status ending;        // To give once the converter is empty.
    kg_status verdict;       // To give in place of KG_END.
    kg_video_frame loss;     // Likewise, if its signal is set.
    kg_video_frame first;    // Read by kg_reader_open, and not yet given out.
    AVFifo *waiting;         // Frames to convert. Until the start, the latest few, to warm up on.
    bool has_taken, has_started;
};

// Sound may lie later in a file than the frames that it goes with.
static void read_last_sound(kg_feed *feed) {
    const double most_lag = 1.5, end = feed->settings.end;
    kg_video_frame stamp;
    const kg_logger *log = feed->log;
    feed->log = NULL; // What lies past the end is of no concern.
    while (kg_sound_reach(feed->sound) < end && feed->time < end + most_lag &&
           kg_feed_next(feed, &stamp) == KG_OK)
        continue;
    feed->log = log;
}

static bool has_reached(double time, double mark) {
    return time + KG_TIME_ROUNDING >= mark;
}

static bool is_past_end(const kg_feed *feed, double time) {
    return feed->settings.end > 0 && has_reached(time, feed->settings.end);
}

static int warm_up_of(const kg_feed *feed) {
    return feed->is_live ? 0 : feed->settings.warm_up;
}

static void keep_latest(AVFifo *frames, size_t count) {
    for (AVFrame *frame; av_fifo_can_read(frames) > count && av_fifo_read(frames, &frame, 1) >= 0;)
        av_frame_free(&frame);
}

// The first frame sets the size, range and matrix of all, even in a piece that leaves it out.
static int set_up_converter(kg_converter *converter, const AVFrame *first) {
    AVFrame *copy = av_frame_clone(first);
    int error = copy ? kg_converter_push(converter, copy) : AVERROR(ENOMEM);
    av_frame_free(&copy);
    if (error >= 0)
        error = kg_converter_push(converter, NULL);
    while ((copy = kg_converter_pop(converter)))
        av_frame_free(&copy);
    return error;
}

// What goes through the converter with a frame.
typedef struct {
    kg_video_frame stamp;
    AVFrame *original;
} luggage;

static void free_luggage(void *carried, uint8_t *data) {
    av_frame_free(&((luggage *)carried)->original);
    av_free(data);
}

static int add_luggage(AVFrame *frame, const kg_video_frame *stamp, bool keeps_original) {
    av_buffer_unref(&frame->opaque_ref);
    luggage *carried = av_mallocz(sizeof *carried);
    if (!carried)
        return AVERROR(ENOMEM);
    keeps_original &= frame->buf[0] != NULL;
    *carried = (luggage){*stamp, keeps_original ? av_frame_clone(frame) : NULL};
    frame->opaque_ref =
        av_buffer_create((uint8_t *)carried, sizeof *carried, free_luggage, carried, 0);
    bool is_whole = frame->opaque_ref && (carried->original || !keeps_original);
    if (!frame->opaque_ref)
        free_luggage(carried, (uint8_t *)carried);
    return is_whole ? 0 : AVERROR(ENOMEM);
}

static int queue_frame(kg_reader *reader, const kg_video_frame *stamp) {
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return AVERROR(ENOMEM);
    av_frame_move_ref(frame, reader->feed.frame);
    frame->opaque = frame->data[0]; // Tells later whether it came through the converter untouched.
    if (add_luggage(frame, stamp, reader->feed.settings.originals) < 0 ||
        av_fifo_write(reader->waiting, &frame, 1) < 0) {
        av_frame_free(&frame);
        return AVERROR(ENOMEM);
    }
    return 0;
}

static int take_first(kg_reader *reader) {
    kg_feed *feed = &reader->feed;
    reader->has_taken = true;
    reader->pixel_aspect = feed->frame->sample_aspect_ratio;
    enum AVCodecID codec = feed->series.count ? AV_CODEC_ID_NONE : feed->decoder.codec->codec_id;
    reader->converter.from_images = feed->series.count;
    reader->converter.has_own_turns = feed->series.count || codec == AV_CODEC_ID_MJPEG;
    return kg_levels_applies(feed->frame) ? kg_sample_levels(feed, &reader->converter.levels) : 0;
}

static int take_frame(kg_reader *reader, kg_video_frame *stamp) {
    kg_feed *feed = &reader->feed;
    reader->has_started = has_reached(stamp->time, feed->settings.start);
    stamp->is_margin = !reader->has_started || is_past_end(feed, stamp->time);
    if (feed->copies && feed->frame->buf[0])
        stamp->packet = kg_packets_mark(feed->copies, feed->frame->pts, stamp->time);
    bool is_first = !reader->has_taken;
    int error = is_first ? take_first(reader) : 0;
    if (error < 0)
        return error;
    if (reader->has_started)
        return queue_frame(reader, stamp);
    if (feed->sound)
        kg_sound_before(feed->sound, stamp->time); // Frees the sound that is skipped.
    // With the one that is added, there is one to spare for the deinterlacer to look back at.
    keep_latest(reader->waiting, warm_up_of(feed));
    error = is_first ? set_up_converter(&reader->converter, feed->frame) : 0;
    return error < 0 || !feed->frame->buf[0] ? error : queue_frame(reader, stamp);
}

static int convert_next(kg_reader *reader) {
    AVFrame *frame;
    av_fifo_read(reader->waiting, &frame, 1);
    int error = kg_converter_push(&reader->converter, frame);
    av_frame_free(&frame);
    return error;
}

// Moves the input on by one frame, or to its end.
static int advance(kg_reader *reader) {
    kg_feed *feed = &reader->feed;
    if (reader->has_started && av_fifo_can_read(reader->waiting))
        return convert_next(reader);
    kg_video_frame stamp;
    reader->ending = kg_feed_next(feed, &stamp);
    if (reader->ending != KG_OK) {
        if (reader->ending == KG_END)
            reader->verdict = kg_feed_conclude(feed);
        bool ends_sound = reader->ending == KG_END && feed->sound && feed->settings.end <= 0;
        int error = ends_sound ? kg_sound_end(feed->sound, feed->frame_clock.count - 1) : 0;
        return error < 0 ? error : kg_converter_push(&reader->converter, NULL);
    }
    if (stamp.signal == KG_SIGNAL_LOST)
        reader->loss = stamp;
    else if (is_past_end(feed, stamp.time) && (feed->is_live || !reader->has_started))
        reader->ending = reader->verdict = KG_END;
    else
        return take_frame(reader, &stamp);
    return kg_converter_push(&reader->converter, NULL);
}

static kg_status read_converted(kg_reader *reader, kg_video_frame *frame) {
    AVFrame *pixels;
    *frame = (kg_video_frame){0};
    while (!(pixels = kg_converter_pop(&reader->converter))) {
        if (reader->loss.signal) {
            FFSWAP(kg_video_frame, *frame, reader->loss);
            return KG_OK;
        }
        if (reader->ending != KG_OK)
            return reader->ending;
        int error = advance(reader);
        if (error < 0)
            reader->ending = kg_feed_fail(&reader->feed, error);
    }
    luggage *carried = (luggage *)pixels->opaque_ref->data;
    *frame = carried->stamp;
    kg_sound *sound = reader->feed.sound;
    double time = frame->number == 0 ? -INFINITY : frame->time;
    if (kg_video_frame_adopt(frame, pixels, sound ? kg_sound_before(sound, time) : NULL) < 0)
        return kg_out_of_memory(reader->feed.log);
    FFSWAP(AVFrame *, frame->ref->original, carried->original);
    return KG_OK;
}

// The end is judged after the converter, so that the deinterlacer sees beyond it.
static kg_status read_frame(kg_reader *reader, kg_video_frame *frame) {
    kg_feed *feed = &reader->feed;
    kg_status status;
    while ((status = read_converted(reader, frame)) == KG_OK && frame->is_margin) {
        if (is_past_end(feed, frame->time) && reader->ending == KG_OK) {
            reader->ending = KG_END;
            reader->verdict = kg_feed_conclude(feed);
            if (feed->sound)
                read_last_sound(feed);
        }
        if (warm_up_of(feed))
            break;
        kg_video_frame_release(frame);
    }
    return status;
}

static void describe(kg_reader *reader) {
    kg_feed *feed = &reader->feed;
    const AVFrame *first = reader->first.ref->pixels;
    AVRational aspect = reader->pixel_aspect.num > 0 ? reader->pixel_aspect : (AVRational){1, 1};
    reader->info = (kg_video_info){
        .width = first->width,
        .height = first->height,
        .pixel_aspect = kg_ratio_of(reader->converter.plan.transpose ? av_inv_q(aspect) : aspect),
        .rate = kg_ratio_of(feed->rate),
        .tick = kg_ratio_of(feed->tick),
        .duration = feed->duration,
        .live = feed->is_live,
        .full_range = reader->first.picture.full_range,
        .bt709 = reader->first.picture.bt709,
        .images = feed->series.count ? &feed->series : NULL,
        .pixel_size = feed->series.pixel,
        .packets = reader->first.packet && first->opaque == first->data[0] ? feed->copies : NULL,
        .extras = &feed->extras};
    if (reader->converter.plan.transpose)
        FFSWAP(double, reader->info.pixel_size.width, reader->info.pixel_size.height);
    feed->extras.matrix = first->colorspace;
    feed->extras.primaries = first->color_primaries;
    feed->extras.transfer = first->color_trc;
    feed->extras.chroma_location =
        reader->converter.plan.transpose ? AVCHROMA_LOC_UNSPECIFIED : first->chroma_location;
}

static kg_status read_first(kg_reader *reader) {
    const kg_feed *feed = &reader->feed;
    kg_status status;
    bool was_down = false;
    while ((status = read_frame(reader, &reader->first)) == KG_OK && !reader->first.ref) {
        if (!was_down && feed->settings.report_down &&
            (status = feed->settings.report_down(feed->settings.user)) != KG_OK)
            return status;
        was_down = true;
    }
    if (was_down)
        reader->first.signal = KG_SIGNAL_BACK;
    if (status == KG_OK)
        describe(reader);
    if (status != KG_END)
        return status;
    if (feed->time < feed->settings.start)
        return kg_fail(feed->log, KG_INVALID,
                       "%s ends before the start: its last frame is at %.3f s", feed->name,
                       feed->time);
    return kg_fail(feed->log, KG_INVALID, "%s has no frame between the start and the end",
                   feed->name);
}

static kg_status begin(kg_reader *reader, const kg_reader_settings *settings, bool seeks,
                       const kg_logger *log) {
    *reader = (kg_reader){.feed = {*settings, log, seeks},
                          .waiting = av_fifo_alloc2(settings->warm_up + 2, sizeof(AVFrame *), 0)};
    kg_status status = reader->waiting ? kg_feed_open(&reader->feed) : kg_out_of_memory(log);
    if (status == KG_OK && !reader->feed.series.count &&
        FFMAX(settings->channel, settings->plane) > 1)
        return kg_fail(log, KG_INVALID, "%s is no stack of images, so it has no --%s to choose",
                       reader->feed.name, settings->channel > 1 ? "channel" : "plane");
    return status == KG_OK ? read_first(reader) : status;
}

static void clear(kg_reader *reader) {
    kg_video_frame_release(&reader->first);
    if (reader->waiting)
        keep_latest(reader->waiting, 0);
    av_fifo_freep2(&reader->waiting);
    kg_converter_close(&reader->converter);
    kg_feed_close(&reader->feed);
}

kg_status kg_reader_open(kg_reader **reader, const kg_reader_settings *settings,
                         const kg_logger *log) {
    kg_reader *self = *reader = malloc(sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    kg_status status = begin(self, settings, true, log);
    if (status != KG_OK && !self->feed.seeks) {
        clear(self);
        status = begin(self, settings, false, log);
    }
    if (status != KG_OK)
        kg_reader_close(reader);
    return status;
}

void kg_reader_close(kg_reader **reader) {
    if (*reader)
        clear(*reader);
    free(*reader);
    *reader = NULL;
}

const kg_video_info *kg_reader_info(const kg_reader *reader) {
    return &reader->info;
}

static bool wait_until_due(kg_reader *reader, kg_video_frame *frame) {
    const double backlog_seconds = 1, catch_up_speed = 2;
    const atomic_bool *stop = reader->feed.settings.stop;
    if (reader->feed.is_stored) {
        bool is_due = kg_throttle_wait(&reader->throttle, frame->time, stop);
        frame->arrival = kg_seconds();
        return is_due;
    }
    // Frames pile up while a connection opens. Given out all at once, they would be dropped.
    if (frame->signal == KG_SIGNAL_BACK) {
        reader->connected = frame->time;
        reader->throttle = (kg_throttle){0};
    }
    // A web server may send a burst at any time.
    return (frame->time > reader->connected + backlog_seconds &&
            !reader->feed.decoder.demuxer.is_unsized_body) ||
           kg_throttle_wait(&reader->throttle, frame->time / catch_up_speed, stop);
}

kg_status kg_reader_next(kg_reader *reader, kg_video_frame *frame) {
    *frame = reader->first;
    reader->first = (kg_video_frame){0};
    kg_status status = frame->ref ? KG_OK : read_frame(reader, frame);
    if (status == KG_END)
        return reader->verdict;
    if (status != KG_OK || !frame->ref || !reader->info.live || wait_until_due(reader, frame))
        return status;
    kg_video_frame_release(frame);
    return KG_INTERRUPTED;
}
