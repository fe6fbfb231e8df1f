// Releasing only lowers a count, so it needs no lock and no living analyser. The store has a count
// of its own on every result, and finds those that have no other.
#include "pipeline/api/counted.h"

#include "common/numbers.h"
#include "pipeline/run/product.h"

#include <stdlib.h>
#include <string.h>

// Looking at only a few keeps a frame's cost the same however many results a program keeps.
enum { MOST_EXAMINED = 8, ALIGNMENT = 16, FIRST_EVENT_ROOM = 8 };

const kg_result *kg_result_retain(const kg_result *result) {
    if (result)
        ((kg_counted *)result)->count++;
    return result;
}

void kg_result_release(const kg_result **result) {
    kg_counted *counted = (kg_counted *)*result;
    *result = NULL;
    if (!counted || --counted->count)
        return;
    for (int i = 0; i < counted->product_count; i++)
        kg_product_give_back(counted->products[i]);
    kg_arena_free(&counted->overflow);
    free(counted->block);
    free(counted);
}

static void empty(kg_result_store *store, kg_counted *counted) {
    while (counted->product_count) {
        const void *product = counted->products[--counted->product_count], *held = product;
        kg_hold(&held, NULL);
        kg_product_give_back(product);
    }
    if (counted->used > store->block_size)
        store->block_size = counted->used;
    kg_arena_free(&counted->overflow);
    counted->result = (kg_result){0};
    counted->used = counted->event_room = 0;
}

static kg_counted *find_unused(kg_result_store *store) {
    kg_counted *found = NULL, *each = store->cursor;
    for (int i = 0; each && i < MOST_EXAMINED; i++) {
        each = each->next;
        if (each->count == 1) {
            empty(store, each);
            found = found ? found : each;
        }
        if (each == store->cursor)
            break;
    }
    store->cursor = found ? found : each;
    return found;
}

static kg_counted *add_one(kg_result_store *store) {
    kg_counted *made = calloc(1, sizeof *made), *before = store->cursor ? store->cursor : made;
    if (!made)
        return NULL;
    made->count = 1;
    made->next = before->next;
    before->next = made;
    return store->cursor = made;
}

kg_counted *kg_result_store_take(kg_result_store *store) {
    kg_counted *taken = find_unused(store);
    if (!taken && !(taken = add_one(store)))
        return NULL;
    if (taken->size < store->block_size) {
        free(taken->block);
        taken->block = malloc(store->block_size);
        taken->size = taken->block ? store->block_size : 0;
    }
    taken->count++;
    return taken;
}

void kg_result_store_close(kg_result_store *store) {
    kg_counted *each = store->cursor ? store->cursor->next : NULL;
    if (each)
        store->cursor->next = NULL;
    while (each) {
        kg_counted *next = each->next;
        kg_counted_release(&each);
        each = next;
    }
    store->cursor = NULL;
}

void *kg_counted_alloc(kg_counted *counted, size_t size) {
    size_t start = counted->used;
    counted->used += size + (-size & (ALIGNMENT - 1));
    return counted->block && counted->used <= counted->size
               ? counted->block + start
               : kg_arena_alloc(&counted->overflow, 1, size);
}

void *kg_counted_copy(kg_counted *counted, const void *value, size_t size) {
    void *copy = kg_counted_alloc(counted, size);
    return copy ? memcpy(copy, value, size) : NULL;
}

void kg_counted_borrow(kg_counted *counted, const void *product) {
    kg_product_borrow(product);
    counted->products[counted->product_count++] = product;
}

static const kg_event **make_event_room(kg_counted *counted) {
    const kg_event **list = (const kg_event **)counted->result.events;
    int count = counted->result.event_count, room = kg_max(2 * count, FIRST_EVENT_ROOM);
    if (count < counted->event_room)
        return list;
    const kg_event **longer = kg_counted_alloc(counted, room * sizeof(kg_event *));
    if (!longer)
        return NULL;
    for (int i = 0; i < count; i++)
        longer[i] = list[i];
    counted->event_room = room;
    counted->result.events = longer;
    return longer;
}

void kg_counted_insert_event(kg_counted *counted, int place, const kg_event *event) {
    const kg_event **list = make_event_room(counted);
    kg_event *copy = kg_counted_copy(counted, event, sizeof *event);
    if (!list || !copy)
        return;
    const char **texts[] = {&copy->zone, &copy->line, &copy->direction, &copy->json};
    for (int i = 0; i < KG_COUNT(texts); i++)
        if (*texts[i])
            *texts[i] = kg_counted_copy(counted, *texts[i], strlen(*texts[i]) + 1);
    for (int i = counted->result.event_count++; i > place; i--)
        list[i] = list[i - 1];
    list[place] = copy;
}
