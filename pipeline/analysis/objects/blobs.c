#include "pipeline/analysis/objects/blobs.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARTS = 4, // Each way, of the frame, for telling how widely specks are spread.
    FEW_SPECKS = 5,
    MANY_SPECKS = 30,
    LARGEST_SPECK = 8, // In least areas.
};

static const float LEAST_SHARE = 2e-4f; // Of the frame, that an object covers.
static const float FALL_RATE = 3;       // A speck's own sizes a second.
static const float OVER_SPECKS = 8;     // How many times their area an object must have.

void kg_blobs_alloc(kg_blobs *found, kg_arena *arena, const kg_raster *raster) {
    size_t most = (size_t)raster->height * (raster->width / 2 + 1);
    found->runs = kg_arena_alloc(arena, most, sizeof *found->runs);
    found->all = kg_arena_alloc(arena, most, sizeof *found->all);
}

static int root_of(kg_pixel_run *runs, int run) {
    while (runs[run].root != run)
        run = runs[run].root = runs[runs[run].root].root;
    return run;
}

// A blob's root is its first run.
static int find_runs(kg_pixel_run *runs, const kg_raster *raster, const float *plane) {
    uint8_t inside[KG_SCENE_MOST_SIDE + 1] = {0};
    int count = 0, width = raster->width;
    for (int y = 0, above = 0; y < raster->height; y++) {
        const float *row = plane + y * raster->stride;
        for (int x = 0; x < width; x++)
            inside[x] = row[x] > 0;
        int first = count;
        for (const uint8_t *at = inside; (at = memchr(at, 1, inside + width - at)); count++) {
            int left = (int)(at - inside);
            at = memchr(at, 0, width + 1 - left);
            runs[count] = (kg_pixel_run){y, left, (int)(at - inside), count, NULL};
            while (above < first && runs[above].right < left)
                above++;
            for (int i = above; i < first && runs[i].left <= runs[count].right; i++) {
                int a = root_of(runs, i), b = root_of(runs, count);
                runs[kg_max(a, b)].root = kg_min(a, b);
            }
        }
        above = first;
    }
    return count;
}

static int larger_first(const void *first, const void *second) {
    const kg_blob *a = first, *b = second;
    return a->area != b->area ? b->area - a->area : (int)(a->runs - b->runs);
}

// Small, and not shaped like a distant person.
static bool is_speck(const kg_blob *blob, float least_area) {
    kg_point size = kg_box_size(blob->box);
    bool is_upright = size.x >= 3 && size.y > 1.7f * size.x && size.y < 4 * size.x;
    return (float)blob->area < LARGEST_SPECK * least_area && !is_upright;
}

static bool is_falling(const kg_blob *blob, const kg_cues *cues) {
    kg_point centre = kg_box_centre(blob->box);
    kg_point step = kg_cue_step(cues, kg_cue_cell(cues, (int)centre.x, (int)centre.y));
    return step.y > FALL_RATE * cues->interval * kg_box_longer_side(blob->box);
}

// Snow and rain are specks all over the frame: very many, or several that all fall. Gives the area
// of the larger ones, or 0.
static float speck_area(const kg_blob *sorted, int count, const kg_cues *cues, float least_area) {
    int specks = 0, falling = 0, spread = 0, areas[KG_MOST_BLOBS];
    bool parts[PARTS * PARTS] = {0};
    for (const kg_blob *blob = sorted; blob < sorted + kg_min(count, KG_MOST_BLOBS); blob++) {
        if (!is_speck(blob, least_area))
            continue;
        bool *part = &parts[(int)blob->box.top * PARTS / cues->raster.height * PARTS +
                            (int)blob->box.left * PARTS / cues->raster.width];
        spread += !*part;
        *part = true;
        falling += is_falling(blob, cues);
        areas[specks++] = blob->area;
    }
    bool is_heavy = specks >= MANY_SPECKS && 4 * spread >= 3 * PARTS * PARTS;
    bool is_light = 3 * falling > 2 * specks && spread >= FEW_SPECKS;
    int larger = specks / 5;
    return is_heavy || is_light ? (float)areas[larger] : 0;
}

void kg_blobs_find(kg_blobs *found, const float *plane, const kg_cues *cues) {
    const kg_raster *raster = &cues->raster;
    int runs = find_runs(found->runs, raster, plane), count = 0;
    kg_blob *all = found->all;
    memset(all, 0, runs * sizeof *all);
    for (int i = runs - 1; i >= 0; i--) {
        kg_pixel_run *run = &found->runs[i];
        kg_blob *blob = &all[root_of(found->runs, i)];
        kg_box box = {run->left, run->y, run->right, (float)run->y + 1};
        run->next = blob->runs;
        *blob = (kg_blob){blob->area ? kg_box_around(blob->box, box) : box,
                          blob->area + run->right - run->left, run};
    }
    for (int i = 0; i < runs; i++)
        if (all[i].area > 1)
            all[count++] = all[i];
    qsort(all, count, sizeof *all, larger_first);
    float least = LEAST_SHARE * (float)(raster->width * raster->height);
    least = kg_larger(least, OVER_SPECKS * speck_area(all, count, cues, least));
    found->least_area = kg_larger(least, found->least_area / (1 + cues->interval / 3));
    for (found->count = 0; found->count < kg_min(count, KG_MOST_BLOBS) &&
                           (float)all[found->count].area >= found->least_area / 3;
         found->count++)
        found->blobs[found->count] = all[found->count];
}

int kg_blob_inside(const kg_blob *blob, kg_box box) {
    if (kg_box_gap(blob->box, box) >= 0)
        return 0;
    int left = (int)lrintf(box.left), right = (int)lrintf(box.right), count = 0;
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        if ((float)run->y + 0.5f > box.top && (float)run->y + 0.5f < box.bottom)
            count += kg_max(kg_min(run->right, right) - kg_max(run->left, left), 0);
    }
    return count;
}
