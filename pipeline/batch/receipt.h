// How an output is known to be finished, and to be ours.
//
// It appears only when it is whole. Its receipt is the text of its destination's lock, and says
// what it was made from.
#pragma once

#include "io/data/destination.h"

// Set the destination's first group and locate it, and zero the rest.
typedef struct {
    kg_destination destination;
    uint64_t input, recipe;
    uint64_t name;                      // Of the input's path alone.
    uint64_t first_input, first_recipe; // What a receipt of format 1 holds for the same.
} kg_receipt;

// The recipe in its receipt if that is of format 1, or else 0.
uint64_t kg_receipt_first_recipe(const kg_receipt *receipt);
// Whether the files of this name are as some run left them, from whatever input.
bool kg_receipt_vouches(const kg_receipt *receipt);
// Refuses an output whose name is taken by anything but itself. One that was made from a part of
// its input may be replaced. Touches nothing, unless it is locked: then it completes a move that
// was cut short.
kg_status kg_receipt_check(kg_receipt *receipt, bool *is_finished);
// Moves what was written into place.
kg_status kg_receipt_finish(const kg_receipt *receipt, bool has_whole_input);
// Removes what is unfinished, and unlocks. Fine on one that is not locked.
void kg_receipt_release(kg_receipt *receipt);
