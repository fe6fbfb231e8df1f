#include "pipeline/page/counts.h"

#include "pipeline/stages/analysis/zones.h"

#include <string.h>

void kg_counts_note_event(kg_counts *counts, const kg_stage_event *event) {
    bool starts = event->type == &kg_motion_start_event;
    counts->all_passages += starts;
    const kg_entry *zone = kg_record_find(&event->record, "zone");
    for (int i = 0; zone && i < counts->watch.zone_count; i++) {
        if (strcmp(counts->watch.zones[i].name, zone->text) != 0)
            continue;
        counts->passages[i] += starts;
        counts->watch.zones[i].active = starts; // No frame follows a file's last motion_end.
    }
}

void kg_counts_note_frame(kg_counts *counts, const kg_objects *objects, const kg_watch *watch) {
    counts->watch = *watch;
    counts->objects = objects->count;
    for (int i = 0; i < objects->count; i++) {
        const kg_object *object = &objects->objects[i];
        counts->all_objects += counts->ids[object->slot] != object->id;
        counts->ids[object->slot] = object->id;
    }
}

json_t *kg_counts_json(const kg_counts *counts) {
    json_t *zones = json_array(), *lines = json_array();
    for (int i = 0; i < counts->watch.zone_count; i++) {
        const kg_zone_state *zone = &counts->watch.zones[i];
        json_array_append_new(zones,
                              json_pack("{ss sb si si}", "name", zone->name, "active", zone->active,
                                        "objects", zone->objects, "passages", counts->passages[i]));
    }
    for (int i = 0; i < counts->watch.line_count; i++) {
        const kg_line_state *line = &counts->watch.lines[i];
        json_array_append_new(lines,
                              json_pack("{ss s{si si}}", "name", line->name, "crossings",
                                        kg_heading_names[line->forwards], line->counts[0],
                                        kg_heading_names[line->forwards + 2], line->counts[1]));
    }
    return json_pack("{si si si so so}", "objects", counts->objects, "all_objects",
                     counts->all_objects, "passages", counts->all_passages, "zones", zones, "lines",
                     lines);
}
