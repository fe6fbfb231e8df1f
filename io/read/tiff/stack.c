#include "io/read/tiff/stack.h"

#include "io/read/tiff/ome.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

static int add_page(kg_stack *stack, kg_labelled_page page) {
    return av_dynarray2_add((void **)&stack->pages, &stack->count, sizeof page, (void *)&page)
               ? 0
               : AVERROR(ENOMEM);
}

static kg_labelled_page current_page(TIFF *tiff) {
    kg_labelled_page page = {.page.directory = TIFFCurrentDirOffset(tiff)};
    uint32_t kind = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
    page.is_left_out = kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
    return page;
}

// A directory that cannot be read is listed as lost, and often still leads to the next.
static int list_directories(kg_stack *stack, TIFF *tiff) {
    int error = add_page(stack, current_page(tiff));
    for (uint64_t failed = 0; error >= 0 && !TIFFLastDirectory(tiff);) {
        bool is_read = TIFFReadDirectory(tiff);
        if (!is_read && TIFFCurrentDirOffset(tiff) == failed)
            break;
        failed = is_read ? 0 : TIFFCurrentDirOffset(tiff);
        error = add_page(stack, is_read ? current_page(tiff) : (kg_labelled_page){0});
    }
    return error;
}

static bool have_one_size(const kg_labelled_page *one, const kg_labelled_page *other) {
    return one->width == other->width && one->height == other->height;
}

// The first page of the usual size, by Boyer and Moore's vote, in which wider pages weigh more.
static kg_labelled_page find_main_page(const kg_stack *stack) {
    const kg_labelled_page *leader = stack->pages, *end = stack->pages + stack->count;
    double lead = 0;
    for (const kg_labelled_page *page = stack->pages; page < end; page++) {
        double side = page->is_left_out ? 0 : fmin(page->width, KG_LARGEST_SIDE);
        lead += have_one_size(page, leader) ? side : -side;
        if (lead < 0) {
            leader = page;
            lead = -lead;
        }
    }
    const kg_labelled_page *first = stack->pages;
    while (!have_one_size(first, leader) || first->is_left_out != leader->is_left_out)
        first++;
    return *first;
}

// A page that differs in one side alone is more likely a damaged frame than a thumbnail.
static void leave_out_thumbnails(kg_stack *stack, const kg_labelled_page *main_page) {
    for (kg_labelled_page *page = stack->pages; page < stack->pages + stack->count; page++) {
        if (!page->page.directory)
            continue;
        bool is_stray = page->width != main_page->width && page->height != main_page->height;
        stack->strays += is_stray && !page->is_left_out;
        page->is_left_out = is_stray || (page->is_left_out && !main_page->is_left_out);
    }
}

static bool ends_in_loss(const kg_stack *stack) {
    return !stack->pages[stack->count - 1].page.directory;
}

static int add_lost_pages(kg_stack *stack) {
    int error = 0;
    while (error >= 0 && ends_in_loss(stack) && stack->count < stack->layout.claimed)
        error = add_page(stack, (kg_labelled_page){0});
    return error;
}

// Less any zeros at its end, which are what an unfinished download has yet to fill.
static off_t written_length(int file, off_t length) {
    uint8_t block[4096];
    for (ssize_t size; (size = FFMIN(length, (off_t)sizeof block)) > 0 &&
                       pread(file, block, size, length - size) == size;)
        for (; size > 0; size--, length--)
            if (block[size - 1])
                return length;
    return length;
}

// Pages with no directory of their own: ImageJ writes none above 4 GiB, and otherwise puts them at
// the file's end, which a broken copy lacks.
static int add_repeats(kg_stack *stack, TIFF *tiff) {
    kg_stack_layout *layout = &stack->layout;
    if (!layout->is_unbroken || layout->claimed < 2 || stack->count > 1 + ends_in_loss(stack))
        return 0;
    struct stat file;
    if (fstat(TIFFFileno(tiff), &file) != 0)
        return AVERROR(errno);
    double size = (double)kg_tiff_plain_size(tiff);
    if (size == 0 || (double)TIFFGetStrileOffset(tiff, 0) + 2 * size > (double)file.st_size) {
        if (stack->count == 1) // A page that was saved alone, with its stack's description.
            layout->sizes[KG_CHANNEL] = layout->sizes[KG_PLANE] = 1;
        return 0;
    }
    int error = 0;
    kg_labelled_page page = *stack->pages;
    off_t end = ends_in_loss(stack) ? written_length(TIFFFileno(tiff), file.st_size) : file.st_size;
    double whole_pages = ((double)end - (double)TIFFGetStrileOffset(tiff, 0)) / size;
    for (stack->count = 1; error >= 0 && stack->count < layout->claimed;) {
        page.page.repeat = stack->count;
        error = add_page(stack, stack->count + 1 <= whole_pages ? page : (kg_labelled_page){0});
    }
    return error;
}

static int describe(kg_stack *stack, TIFF *tiff, const char *ome, const char *path) {
    kg_labelled_page main_page = find_main_page(stack);
    leave_out_thumbnails(stack, &main_page);
    if (stack->count > 1 && !TIFFSetSubDirectory(tiff, main_page.page.directory))
        return AVERROR_INVALIDDATA;
    uint16_t samples = 1;
    TIFFGetField(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples);
    kg_stack_layout *layout = &stack->layout;
    *layout = (kg_stack_layout){main_page.width, main_page.height, FFMAX(samples, 1),
                                .sizes = {1, 1}, .strides = {1, 1}};
    kg_layout_read(layout, tiff);
    int error = add_repeats(stack, tiff);
    if (error >= 0)
        error = add_lost_pages(stack);
    kg_layout_label(layout, stack->pages, stack->count);
    if (error < 0 || !ome)
        return error;
    kg_stack_layout plain = *layout;
    int count = stack->count;
    if ((error = kg_ome_read(layout, ome, path, stack->pages, count)) < 0 ||
        (error = add_lost_pages(stack)) < 0 || stack->count == count)
        return error;
    *layout = plain; // Again, now that the lost pages are there to be labelled.
    return kg_ome_read(layout, ome, path, stack->pages, stack->count);
}

// Many writers save a series of times as planes or channels, unless they are told otherwise.
static int find_axis_as_time(const kg_stack_layout *layout, const int chosen[KG_AXES],
                             bool is_alone) {
    enum { MOST_CHANNELS = 4 };
    if (layout->has_time)
        return KG_AXES;
    if (layout->sizes[KG_PLANE] > 1 && !chosen[KG_PLANE] && (is_alone || layout->has_plain_slices))
        return KG_PLANE;
    return layout->sizes[KG_CHANNEL] > MOST_CHANNELS && !chosen[KG_CHANNEL] ? KG_CHANNEL : KG_AXES;
}

static int compare_times(const void *first, const void *second) {
    const kg_labelled_page *one = first, *other = second;
    return FFDIFFSIGN(one->time, other->time);
}

static void choose_pages(kg_stack *stack, const int chosen[KG_AXES]) {
    int count = 0;
    for (const kg_labelled_page *page = stack->pages; page < stack->pages + stack->count; page++) {
        bool is_chosen = !page->is_left_out;
        for (int axis = 0; axis < KG_AXES; axis++)
            is_chosen &=
                stack->layout.sizes[axis] == 1 || page->place[axis] == FFMAX(chosen[axis] - 1, 0);
        if (is_chosen)
            stack->pages[count++] = *page;
    }
    stack->count = count;
    qsort(stack->pages, count, sizeof *stack->pages, compare_times);
}

// Channels may also be the samples of each pixel.
static void choose_sample(kg_stack *stack, TIFF *tiff, int channel) {
    int samples = kg_tiff_samples(tiff);
    if (stack->layout.sizes[KG_CHANNEL] > 1 || samples == 1)
        return;
    stack->layout.sizes[KG_CHANNEL] = samples;
    stack->is_colour = kg_tiff_is_colour(tiff);
    for (int i = 0; i < stack->count; i++)
        stack->pages[i].page.sample = channel;
}

int kg_stack_open(kg_stack *stack, const char *path, const int chosen[KG_AXES], bool is_alone) {
    *stack = (kg_stack){0};
    TIFF *tiff = NULL;
    char *ome = NULL;
    int error = kg_tiff_open(&tiff, path);
    if (error >= 0 && kg_is_ome(kg_tiff_description(tiff)) &&
        !(ome = av_strdup(kg_tiff_description(tiff))))
        error = AVERROR(ENOMEM);
    if (error >= 0)
        error = list_directories(stack, tiff);
    if (error >= 0)
        error = describe(stack, tiff, ome, path);
    if (error >= 0) {
        stack->axis_as_time = find_axis_as_time(&stack->layout, chosen, is_alone);
        if (stack->axis_as_time < KG_AXES)
            stack->layout.sizes[stack->axis_as_time] = 1;
        choose_pages(stack, chosen);
        choose_sample(stack, tiff, chosen[KG_CHANNEL]);
    }
    av_free(ome);
    kg_tiff_close(&tiff);
    return error;
}

void kg_stack_close(kg_stack *stack) {
    av_free(stack->pages);
    *stack = (kg_stack){0};
}
