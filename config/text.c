#include "config/text.h"

#include "common/numbers.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *kg_text_copy(kg_arena *arena, const char *text, size_t size) {
    char *copy = kg_arena_alloc(arena, size + 1, 1);
    return copy ? memcpy(copy, text, size) : "";
}

const char *kg_text_format(kg_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kg_arena_alloc(arena, size + 1, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *kg_text_join(kg_arena *arena, const char *const *items) {
    const char *text = "";
    for (int i = 0; items[i]; i++)
        text = kg_text_format(arena, "%s%s%s", text, i ? ", " : "", items[i]);
    return text;
}

// A program that links the library may have chosen a locale with a decimal comma.
static locale_t enter_plain_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain_locale(locale_t before) {
    locale_t plain = uselocale(before);
    if (plain != before)
        freelocale(plain);
}

const char *kg_text_number(const char *text, double *value) {
    char *end;
    locale_t before = enter_plain_locale();
    *value = strtod(text, &end);
    leave_plain_locale(before);
    for (const char *place = text; place < end; place++)
        if (!strchr("0123456789+-.eE \t", *place))
            return NULL;
    return end > text && isfinite(*value) ? end : NULL;
}

const char *kg_text_of_number(kg_arena *arena, double value, bool single) {
    char text[40];
    locale_t before = enter_plain_locale();
    bool whole = value == rint(value) && fabs(value) < 1e15;
    for (int digits = whole ? 15 : 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        double read = strtod(text, NULL);
        if (single ? (float)read == (float)value : read == value)
            break;
    }
    leave_plain_locale(before);
    return kg_text_copy(arena, text, strlen(text));
}

char *kg_text_decimal(char *place, double value, int decimals) {
    static const double SCALES[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    const double largest = 1e18;
    decimals = kg_clamp(decimals, 0, KG_COUNT(SCALES) - 1);
    while (decimals && fabs(value) * SCALES[decimals] >= largest)
        decimals--;
    if (!(fabs(value) < largest)) {
        static const char UNKNOWN[] = {'N', 'a', 'N'};
        return (char *)memcpy(place, UNKNOWN, sizeof UNKNOWN) + sizeof UNKNOWN;
    }
    unsigned long long units = (unsigned long long)(fabs(value) * SCALES[decimals] + 0.5);
    if (value < 0 && units)
        *place++ = '-';
    for (; decimals && units % 10 == 0; decimals--)
        units /= 10;
    char digits[KG_DECIMAL_SIZE];
    int count = 0;
    for (; units || count <= decimals; units /= 10)
        digits[count++] = (char)('0' + units % 10);
    while (count--) {
        *place++ = digits[count];
        if (count && count == decimals)
            *place++ = '.';
    }
    return place;
}

// Edits between the starts of two words, where swapping neighbours counts as one.
static int edit_distance(const char *a, const char *b) {
    enum { LONGEST = 40 };
    int rows = (int)strnlen(a, LONGEST), columns = (int)strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                kg_min(cost[i - 1][j - 1] + differ, kg_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = kg_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void kg_guess_offer(kg_guess *guess, const char *name) {
    int distance = edit_distance(guess->word, name);
    if (strlen(guess->word) > 2 && strstr(name, guess->word))
        distance = kg_min(distance, 2);
    if (!guess->nearest || distance < guess->distance) {
        guess->nearest = name;
        guess->distance = distance;
    }
}

const char *kg_guess_hint(const kg_guess *guess, kg_arena *arena) {
    if (!guess->nearest)
        return "there are none";
    bool close = guess->distance <= 1 + (int)strlen(guess->word) / 3;
    return kg_text_format(arena, close ? "did you mean '%s'?" : "the nearest is '%s'",
                          guess->nearest);
}
