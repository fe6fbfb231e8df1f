// Text in an arena, numbers in any locale, and guesses at what a misspelt name meant.
#pragma once

#include "common/memory.h"

// These give "" and set `arena->failed` if memory runs out.
const char *kg_text_copy(kg_arena *arena, const char *text, size_t size);
__attribute__((format(printf, 2, 3))) const char *kg_text_format(kg_arena *arena,
                                                                 const char *format, ...);
// "a, b, c" from a null-terminated list.
const char *kg_text_join(kg_arena *arena, const char *const *items);

// A finite decimal number with a point, whatever the locale. Stops at the first character that is
// no part of it, and gives that place, or null if there is no number.
const char *kg_text_number(const char *text, double *value);
// The shortest text that reads back as the same double, or as the same float if `single`.
const char *kg_text_of_number(kg_arena *arena, double value, bool single);

// Writes a value rounded to at most `decimals` (up to 9), with no final zeros and no terminator,
// and gives the end. Far quicker than printf, and free of the locale. What is not finite is NaN.
enum { KG_DECIMAL_SIZE = 24 };
char *kg_text_decimal(char *place, double value, int decimals);

// Set `word`, offer each valid name, then read `nearest`.
typedef struct {
    const char *word, *nearest;
    int distance;
} kg_guess;
void kg_guess_offer(kg_guess *guess, const char *name);
// "did you mean 'NAME'?" if the guess is close, and otherwise "the nearest is 'NAME'".
const char *kg_guess_hint(const kg_guess *guess, kg_arena *arena);
