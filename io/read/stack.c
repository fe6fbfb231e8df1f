#include "io/read/stack.h"

#include <libavutil/intreadwrite.h>
#include <stdio.h>
#include <sys/stat.h>

// A page's directory is a count of entries, the entries, and the place of the next directory.
enum { FIRST_LINK = 4, LINK_SIZE = 4, COUNT_SIZE = 2, ENTRY_SIZE = 12, TIFF_MAGIC = 42 };

// Stands for the pages that a broken link has lost, so that they are reported as left out.
static const uint32_t LOST = UINT32_MAX;

// LOST past the end of the file.
static uint32_t read_number(FILE *file, int64_t place, int size, bool is_little) {
    uint8_t bytes[LINK_SIZE];
    if (fseeko(file, place, SEEK_SET) != 0 || fread(bytes, size, 1, file) != 1)
        return LOST;
    if (size == COUNT_SIZE)
        return is_little ? AV_RL16(bytes) : AV_RB16(bytes);
    return is_little ? AV_RL32(bytes) : AV_RB32(bytes);
}

static bool is_listed(const kg_stack *stack, uint32_t page) {
    for (int i = 0; i < stack->count; i++)
        if (stack->pages[i] == page)
            return true;
    return false;
}

static int follow_links(kg_stack *stack, FILE *file, int most) {
    uint32_t order = read_number(file, 0, COUNT_SIZE, false), furthest = 0;
    bool is_little = order == AV_RB16("II");
    if ((!is_little && order != AV_RB16("MM")) ||
        read_number(file, COUNT_SIZE, COUNT_SIZE, is_little) != TIFF_MAGIC)
        return 0;
    for (int64_t link = FIRST_LINK; stack->count < most;) {
        uint32_t page = read_number(file, link, LINK_SIZE, is_little);
        if (page == 0)
            break;
        if (page <= furthest && is_listed(stack, page))
            page = LOST;
        if (!av_dynarray2_add((void **)&stack->pages, &stack->count, sizeof page, (void *)&page))
            return AVERROR(ENOMEM);
        furthest = FFMAX(furthest, page);
        int64_t entries = read_number(file, page, COUNT_SIZE, is_little);
        if (entries == 0 || entries == LOST)
            break;
        link = (int64_t)page + COUNT_SIZE + entries * ENTRY_SIZE;
    }
    return 0;
}

static int list_pages(kg_stack *stack, const char *path, int most) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return AVERROR(errno);
    int error = follow_links(stack, file, most);
    fclose(file);
    return error;
}

bool kg_is_stack(const char *path) {
    struct stat file;
    kg_stack stack = {0};
    bool found = stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
                 list_pages(&stack, path, 2) >= 0 && stack.count > 1;
    av_free(stack.pages);
    return found;
}

int kg_stack_open(kg_stack *stack, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return AVERROR(errno);
    if (file.st_size > INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE)
        return AVERROR(EFBIG);
    stack->decoder.demuxer.is_still = true;
    int error = list_pages(stack, path, INT_MAX);
    if (error >= 0)
        error = kg_decoder_open(&stack->decoder, path, &(kg_reader_settings){0});
    if (error >= 0 && !(stack->file = av_packet_alloc()))
        error = AVERROR(ENOMEM);
    if (error >= 0)
        error = av_read_frame(stack->decoder.demuxer.format, stack->file);
    return error >= 0 && stack->file->size < FIRST_LINK + LINK_SIZE ? AVERROR_INVALIDDATA : error;
}

void kg_stack_close(kg_stack *stack) {
    av_packet_free(&stack->file);
    kg_decoder_close(&stack->decoder);
    av_free(stack->pages);
    *stack = (kg_stack){0};
}

// The decoder is told that this page is the first.
int kg_stack_decode(kg_stack *stack, int page, AVFrame *frame) {
    uint8_t *header = stack->file->data;
    if (*header == 'I')
        AV_WL32(header + FIRST_LINK, stack->pages[page]);
    else
        AV_WB32(header + FIRST_LINK, stack->pages[page]);
    avcodec_flush_buffers(stack->decoder.codec);
    int error = avcodec_send_packet(stack->decoder.codec, stack->file);
    return error < 0 ? kg_av_cause(error) : kg_decoder_next(&stack->decoder, frame, NULL);
}
