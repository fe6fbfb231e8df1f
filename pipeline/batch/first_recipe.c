#include "pipeline/batch/first_recipe.h"

#include "common/fnv.h"
#include "common/numbers.h"
#include "pipeline/batch/fingerprint.h"

// What each type of stage read in that release, in order. Whether it read one with a ? depended on
// its options, so both ways are tried. "picture" is the overlay, the prediction or the source.
static const struct {
    const char *type, *inputs[8];
} WIRING[] = {
    {"source", {NULL}},
    {"patches", {"source"}},
    {"cfgrbm", {"patches"}},
    {"hgae", {"patches", "cfgrbm"}},
    {"camera", {"source", "cfgrbm"}},
    {"lighting", {"source", "cfgrbm"}},
    {"objects", {"camera"}},
    {"zones", {"cfgrbm", "camera", "objects"}},
    {"overlay", {"source", "?cfgrbm", "?hgae", "?patches", "?camera", "?objects", "?zones"}},
    {"cells", {"hgae"}},
    {"clips", {"?zones", "?lighting", "?hgae", "?cfgrbm", "picture", "source"}},
    {"events", {"?zones", "?lighting", "?hgae", "?cfgrbm"}},
    {"flow", {"patches", "cfgrbm"}},
    {"frames", {"?cfgrbm", "?hgae", "?camera", "?objects", "?zones"}},
    {"gradients", {"cfgrbm"}},
    {"still", {"source", "?objects", "?zones"}},
    {"summary", {"?zones", "?lighting", "?hgae", "?cfgrbm", "camera"}},
    {"tracks", {"objects"}},
    {"vectors", {"cfgrbm"}},
    {"video", {"picture", "source"}},
};
enum { TYPES = KG_COUNT(WIRING), MOST_CHOICES = 10 };

typedef struct {
    const kg_vertex *output;
    const char *picture;
    uint64_t options[TYPES];
    unsigned choices; // A bit for each ? that is still to come.
    unsigned read;    // A bit for each row of WIRING.
} attempt;

static int row_of(const char *type) {
    int row = 0;
    while (row < TYPES && strcmp(WIRING[row].type, type) != 0)
        row++;
    return row;
}

static bool reads_directly(const kg_vertex *vertex, const char *type) {
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        if (vertex->inputs[i].type && strcmp(vertex->from[i]->type->name, type) == 0)
            return true;
    return false;
}

// A record holds just what its stage reads, so there the choice is today's.
static bool chooses(attempt *try, const char *type) {
    if (try->output->type->reads_records)
        return reads_directly(try->output, type);
    bool is_chosen = try->choices & 1;
    try->choices >>= 1;
    return is_chosen;
}

static uint64_t hash_of(attempt *try, int row) {
    uint64_t start[] = {try->options[row], row ? hash_of(try, 0) : 0};
    uint64_t hash = kg_fnv_bytes(kg_text_fingerprint(WIRING[row].type), start, sizeof start);
    try->read |= 1u << row;
    for (const char *const *input = WIRING[row].inputs; *input; input++) {
        if (**input == '?' && !chooses(try, *input + 1))
            continue;
        const char *type = strcmp(*input, "picture") ? *input + (**input == '?') : try->picture;
        uint64_t read = hash_of(try, row_of(type));
        hash = kg_fnv_bytes(hash, &read, sizeof read);
    }
    return hash;
}

bool kg_is_first_recipe(const kg_graph *graph, const kg_vertex *output, uint64_t recipe,
                        kg_arena *arena) {
    attempt try = {output,
                   .picture = reads_directly(output, "overlay") ? "overlay"
                              : output->type->reads_events || !reads_directly(output, "hgae")
                                  ? "source"
                                  : "hgae"};
    unsigned edited = 0; // What it reads now with other than its defaults, it must have read then.
    for (int place = output->place; place >= 0; place--) {
        const kg_vertex *each = graph->order[place];
        int row = row_of(each->type->name);
        bool is_read = each == output || output->upstream >> place & 1;
        uint64_t options = is_read ? kg_options_fingerprint(each, true, arena) : 0;
        if (options && row == TYPES)
            return false;
        if (options)
            try.options[row] = options;
        edited |= (unsigned)(options != 0) << row;
    }
    int row = row_of(output->type->name);
    if (row == TYPES)
        return false;
    try.choices = ~0u;
    hash_of(&try, row);
    edited &= try.read;
    for (unsigned choices = 0; choices < 1u << MOST_CHOICES; choices++) {
        try.choices = choices;
        try.read = 0;
        if (hash_of(&try, row) == recipe && !(edited & ~try.read))
            return true;
    }
    return false;
}
