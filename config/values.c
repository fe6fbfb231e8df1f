// Checks the values in a tree against an option table, and stores them in a struct.
#include "config/option.h"
#include "config/text.h"

#include "common/numbers.h"

#include <ctype.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    const kg_option *row;
    kg_arena *arena;
    const kg_logger *log;
} reading;

// Text that could not be copied reads as empty, which is no fault of the value's.
#define reject(in, node, ...)                                                                      \
    ((in)->arena->failed ? kg_out_of_memory((in)->log) : kg_node_fail(node, (in)->log, __VA_ARGS__))

static bool has_decimal_comma(const char *text) {
    const char *comma = strchr(text, ',');
    return comma && comma > text && isdigit((unsigned char)comma[-1]) &&
           isdigit((unsigned char)comma[1]);
}

static kg_status refuse(const reading *in, const kg_node *node) {
    static const char *const KINDS[] = {"nothing", NULL, "a list", "a map"};
    const char *found = node->kind == KG_NODE_TEXT
                            ? kg_text_format(in->arena, "'%.200s'", node->text)
                            : KINDS[node->kind];
    return reject(in, node, "%s takes %s, not %s%s", in->row->name,
                  kg_option_describe(in->row, in->arena), found,
                  has_decimal_comma(node->text) ? " (write decimals with a point)" : "");
}

static const char *trimmed(const char *text, size_t size, kg_arena *arena) {
    for (; size && isspace((unsigned char)*text); size--)
        text++;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return kg_text_copy(arena, text, size);
}

// ~/x and ~name/x, as a shell reads them. None has read what is in a file, or follows an `=`.
static const char *with_home(const char *text, kg_arena *arena) {
    const char *rest = strchr(text, '/');
    if (*text != '~' || !rest)
        return text;
    const char *name = kg_text_copy(arena, text + 1, rest - text - 1);
    const char *home = *name ? NULL : getenv("HOME");
    struct passwd entry, *found = NULL;
    char space[4096];
    if (*name)
        getpwnam_r(name, &entry, space, sizeof space, &found);
    else if (!home)
        getpwuid_r(getuid(), &entry, space, sizeof space, &found);
    home = found ? found->pw_dir : home;
    return home ? kg_text_format(arena, "%s%s", home, rest) : text;
}

// 1 for a word that means true, 0 for one that means false, and -1 for any other.
static int truth_of(const char *word) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < KG_COUNT(WORDS); i++)
        if (!strcasecmp(word, WORDS[i]))
            return i % 2;
    return -1;
}

static kg_status read_bool(const reading *in, const kg_node *node, bool *value) {
    int truth = truth_of(trimmed(node->text, strlen(node->text), in->arena));
    if (truth < 0)
        return refuse(in, node);
    *value = truth;
    return KG_OK;
}

// Goes on from the leading number of M:S or H:M:S.
static const char *read_clock(const char *end, double *seconds) {
    for (int colons = 0; end && *end == ':'; colons++) {
        double part;
        bool whole = *seconds == floor(*seconds) && !signbit(*seconds);
        end = colons < 2 && whole && isdigit((unsigned char)end[1]) ? kg_text_number(end + 1, &part)
                                                                    : NULL;
        if (!end || part >= 60)
            return NULL;
        *seconds = *seconds * 60 + part;
    }
    return end && *end == 's' ? end + 1 : end;
}

static kg_status read_number(const reading *in, const kg_node *node, double *value) {
    const kg_option *row = in->row;
    const char *end = kg_text_number(node->text, value);
    if (row->type == KG_TIME)
        end = read_clock(end, value);
    if (!end || end[strspn(end, " \t\r\n")])
        return refuse(in, node);
    double largest = row->type == KG_INT ? INT_MAX : row->type == KG_FLOAT ? FLT_MAX : DBL_MAX;
    bool ranged = row->min != 0 || row->max != 0;
    if (fabs(*value) > largest || (row->type == KG_INT && *value != floor(*value)) ||
        (row->type == KG_TIME && *value < 0) ||
        (ranged && (*value < row->min || *value > row->max)))
        return refuse(in, node);
    return KG_OK;
}

static kg_status read_choice(const reading *in, const kg_node *node, int *index) {
    if (node->kind != KG_NODE_TEXT)
        return refuse(in, node);
    const char *const *choices = in->row->choices;
    kg_guess guess = {.word = trimmed(node->text, strlen(node->text), in->arena)};
    int truth = truth_of(guess.word);
    for (int i = 0; choices[i]; i++) {
        if (!strcasecmp(guess.word, choices[i]) || (truth >= 0 && truth == truth_of(choices[i]))) {
            *index = i;
            return KG_OK;
        }
        kg_guess_offer(&guess, choices[i]);
    }
    return reject(in, node, "unknown %s '%.200s'; %s (%s)", in->row->name, guess.word,
                  kg_guess_hint(&guess, in->arena), kg_option_describe(in->row, in->arena));
}

static void add_item(kg_node *list, const kg_node *like, const char *text, kg_arena *arena) {
    kg_node *item = kg_node_add(arena, list, NULL, like->kind, text);
    if (item) {
        item->origin = like->origin;
        item->line = like->line;
    }
}

static void add_items(kg_node *list, const kg_node *node, bool split, int *room, kg_arena *arena) {
    if (node->kind == KG_NODE_LIST) {
        for (const kg_node *child = node->first; child; child = child->next)
            add_items(list, child, split, room, arena);
        return;
    }
    if (node->kind != KG_NODE_TEXT || !split) {
        add_item(list, node, node->text, arena);
        return;
    }
    for (const char *text = node->text; *text && *room >= 0; --*room) {
        size_t size = strcspn(text, ",");
        add_item(list, node, trimmed(text, size, arena), arena);
        text += size + (text[size] == ',');
    }
}

kg_status kg_node_items(kg_node **items, const kg_node *node, bool split, kg_arena *arena,
                        const kg_logger *log) {
    *items = kg_node_make(arena, KG_NODE_LIST, NULL);
    int room = KG_YAML_MOST_VALUES;
    if (*items)
        add_items(*items, node, split, &room, arena);
    if (!*items || arena->failed)
        return kg_out_of_memory(log);
    if (room < 0)
        return kg_node_fail(node, log, "more values than the limit of %d", KG_YAML_MOST_VALUES);
    return KG_OK;
}

static kg_status read_choices(const reading *in, const kg_node *node, unsigned *bits) {
    kg_node *items;
    kg_status status = kg_node_items(&items, node, true, in->arena, in->log);
    *bits = 0;
    for (const kg_node *item = status ? NULL : items->first; item && !status; item = item->next) {
        int index = 0;
        status = read_choice(in, item, &index);
        *bits |= 1u << index;
    }
    return status;
}

static kg_status read_numbers(const reading *in, const kg_node *node, kg_numbers *numbers) {
    kg_node *items;
    kg_status status = kg_node_items(&items, node, true, in->arena, in->log);
    if (status)
        return status;
    double *values = kg_arena_alloc(in->arena, kg_node_count(items), sizeof *values);
    *numbers = (kg_numbers){.values = values};
    for (const kg_node *item = items->first; item && values && !status; item = item->next)
        status = read_number(in, item, &values[numbers->count++]);
    return status;
}

static kg_status read_texts(const reading *in, const kg_node *node, kg_texts *texts) {
    kg_node *items;
    kg_status status = kg_node_items(&items, node, false, in->arena, in->log);
    if (status)
        return status;
    const char **values = kg_arena_alloc(in->arena, kg_node_count(items) + 1, sizeof *values);
    *texts = (kg_texts){.values = values};
    for (const kg_node *item = items->first; item && values; item = item->next) {
        if (item->kind == KG_NODE_MAP)
            return refuse(in, item);
        values[texts->count++] = with_home(item->text, in->arena);
    }
    return KG_OK;
}

static kg_status read_shapes(const reading *in, const kg_node *node, kg_shapes *shapes) {
    if (node->kind != KG_NODE_MAP)
        return refuse(in, node);
    if (!kg_document_print(node, in->arena))
        return reject(in, node, "the names of %s must be UTF-8", in->row->name);
    kg_shape *values = kg_arena_alloc(in->arena, kg_node_count(node), sizeof *values);
    *shapes = (kg_shapes){.values = values};
    kg_status status = KG_OK;
    for (const kg_node *entry = node->first; entry && values && !status; entry = entry->next) {
        kg_shape *shape = &values[shapes->count++];
        shape->name = entry->key;
        status = read_numbers(in, entry, &shape->numbers);
    }
    return status;
}

static kg_status read_scalar(const reading *in, const kg_node *node, void *field) {
    kg_option_type type = in->row->type;
    if (node->kind != KG_NODE_TEXT)
        return refuse(in, node);
    if (type == KG_BOOL)
        return read_bool(in, node, field);
    if (type == KG_CHOICE)
        return read_choice(in, node, field);
    if (type == KG_TEXT) {
        *(const char **)field = with_home(node->text, in->arena);
        return in->row->required && !*node->text ? refuse(in, node) : KG_OK;
    }
    double value;
    kg_status status = read_number(in, node, &value);
    if (status)
        return status;
    if (type == KG_INT)
        *(int *)field = (int)value;
    else if (type == KG_FLOAT)
        *(float *)field = (float)value;
    else
        *(double *)field = value;
    return KG_OK;
}

static kg_status read_field(const reading *in, const kg_node *node, void *field) {
    switch (in->row->type) {
    case KG_CHOICES:
        return read_choices(in, node, field);
    case KG_NUMBERS:
        return read_numbers(in, node, field);
    case KG_TEXTS:
        return read_texts(in, node, field);
    case KG_SHAPES:
        return read_shapes(in, node, field);
    case KG_GROUP:
        return kg_options_read(in->row->table, field, node, in->arena, in->log);
    default:
        return read_scalar(in, node, field);
    }
}

static kg_status refuse_key(const kg_option *table, const kg_node *entry, kg_arena *arena,
                            const kg_logger *log) {
    // In {gain: 0,5} the 5 arrives as a key.
    if (entry->kind == KG_NODE_NULL && isdigit((unsigned char)*entry->key))
        return kg_node_fail(
            entry, log, "stray '%.200s'; write decimals with a point, and lists in []", entry->key);
    if (entry->kind == KG_NODE_NULL && strchr(entry->key, ':'))
        return kg_node_fail(entry, log, "'%.200s' needs a space after its colon", entry->key);
    kg_guess guess = {.word = entry->key};
    kg_option row;
    for (int i = 0; kg_option_at(table, i, &row); i++)
        kg_guess_offer(&guess, row.name);
    return kg_node_fail(entry, log, "unknown option '%.200s'; %s", entry->key,
                        kg_guess_hint(&guess, arena));
}

kg_status kg_options_read(const kg_option *table, void *target, const kg_node *map, kg_arena *arena,
                          const kg_logger *log) {
    if (map && map->kind != KG_NODE_MAP && map->kind != KG_NODE_NULL)
        return kg_node_fail(map, log, "expected lines of 'name: value'");
    kg_option row;
    for (const kg_node *entry = map ? map->first : NULL; entry; entry = entry->next)
        if (!kg_option_find(table, entry->key, &row))
            return refuse_key(table, entry, arena, log);
    kg_status status = KG_OK;
    for (int i = 0; !status && kg_option_at(table, i, &row); i++) {
        const kg_node *node = kg_node_find(map, row.name);
        bool given = node && node->kind != KG_NODE_NULL;
        if (!given && row.required)
            return kg_node_fail(map, log, "%s is missing (%s)", row.name, row.help);
        kg_node fallback = {.kind = row.fallback ? KG_NODE_TEXT : KG_NODE_NULL,
                            .text = row.fallback};
        if (given || row.fallback || row.type == KG_GROUP)
            status = read_field(&(reading){&row, arena, log}, given ? node : &fallback,
                                (char *)target + row.offset);
    }
    return !status && arena->failed ? kg_out_of_memory(log) : status;
}

kg_status kg_option_parse(const kg_option *row, void *field, const char *text, kg_arena *arena,
                          const kg_logger *log) {
    kg_node node = {.kind = KG_NODE_TEXT, .text = text};
    return read_field(&(reading){row, arena, log}, &node, field);
}
