// Reads raw grey frames, and prints the camera's motion, the prediction's score and each event.
//     cc push.c $(pkg-config --cflags --libs kinegate) -o push
//     ffmpeg -i rendered.mp4 -f rawvideo -pix_fmt gray -s 640x360 - | ./push
#include <kinegate.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 360 };
static uint8_t pixels[WIDTH * HEIGHT];

static void complain(void *user, kg_log_level level, const char *message) {
    fprintf(user, "%s: %s\n", level == KG_LOG_ERROR ? "error" : "note", message);
}

static void show(const kg_result *result) {
    if (result->camera && result->prediction)
        printf("%.2f s: background %.2f, %.2f; first cell %.2f, %.2f; predicted to %.1f dB\n",
               result->time, result->camera->dx, result->camera->dy, result->vectors->u[0],
               result->vectors->v[0], result->prediction->psnr);
    for (int i = 0; i < result->event_count; i++)
        printf("%.2f s: %s\n", result->events[i]->time, result->events[i]->type);
}

int main(void) {
    kg_analyser_settings settings = {
        .struct_size = sizeof settings, .width = WIDTH, .height = HEIGHT, .pixel_format = "gray"};
    kg_image image = {.struct_size = sizeof image, .planes = {pixels}, .strides = {WIDTH}};
    kg_pipeline *pipeline;
    kg_analyser *analyser = NULL;
    const kg_result *result;
    kg_status status = kg_pipeline_open(&pipeline, NULL, &(kg_logger){complain, stderr});
    if (!status && !(status = kg_pipeline_flag(pipeline, "line", "gate=160,0,160,360")))
        status = kg_analyser_open(&analyser, pipeline, &settings);
    for (; !status && fread(pixels, sizeof pixels, 1, stdin); image.timestamp += 40000) // In µs.
        if (!(status = kg_analyser_push(analyser, &image, &result)))
            show(result);
    if (!status && !(status = kg_analyser_finish(analyser, &result)))
        show(result);
    kg_analyser_close(&analyser);
    kg_pipeline_close(&pipeline);
    return status != KG_OK;
}
