// One description of a record gives both JSON Lines and CSV.
#include "tests/support/support.h"

#include "pipeline/records/record.h"

#include <math.h>

static const char *written(const char *path, const char *const *columns, const char *name) {
    kg_record_file *file;
    kg_record record = {0};
    assert_int_equal(kg_record_file_open(&file, path, columns, &test_log), KG_OK);
    for (int frame = 0; frame < 2; frame++) {
        record.count = 0;
        kg_record_moment(&record, frame, frame / 30.0);
        kg_record_text(&record, "zone", name);
        kg_record_group(&record, "motion", frame);
        kg_record_number(&record, "u", -1.23456);
        kg_record_number(&record, "v", NAN);
        kg_record_end(&record);
        kg_record_list(&record, "ids");
        for (int i = 0; i < 2 * frame; i++)
            kg_record_integer(&record, NULL, 7 + i);
        kg_record_end(&record);
        kg_record_group(&record, "motion", frame);
        kg_record_bool(&record, "fast", true);
        kg_record_end(&record);
        assert_int_equal(kg_record_file_write(file, &record), KG_OK);
    }
    kg_record_free(&record);
    assert_int_equal(kg_record_file_close(&file), KG_OK);
    return read_file(path, NULL);
}

static void json_nests_and_uses_null(void **state) {
    (void)state;
    assert_string_equal(
        written("a.jsonl", NULL, "door"),
        "{\"frame\": 0, \"time\": 0.0, \"zone\": \"door\", \"motion\": null, \"ids\": []}\n"
        "{\"frame\": 1, \"time\": 0.033333, \"zone\": \"door\", "
        "\"motion\": {\"u\": -1.2346, \"v\": null, \"fast\": true}, \"ids\": [7, 8]}\n");
}

static void csv_has_the_same_columns_in_every_row(void **state) {
    (void)state;
    assert_string_equal(written("a.csv", NULL, "door"),
                        "frame,time,zone,motion_u,motion_v,ids,motion_fast\n"
                        "0,0,door,NaN,NaN,0,NaN\n1,0.033333,door,-1.2346,NaN,2,1\n");
    assert_string_equal(written("b.csv", ARGUMENTS("zone", "absent", "frame"), "door"),
                        "zone,absent,frame\ndoor,,0\ndoor,,1\n");
}

static void names_stay_text(void **state) {
    (void)state;
    const char *name = "=a,\"b\"\n\\";
    assert_contains(written("c.csv", NULL, name), "0,0,\"'=a,\"\"b\"\"\n\\\",NaN");
    json_t *records = parse_jsonl(written("c.jsonl", NULL, name));
    assert_string_equal(json_string_value(json_at(json_array_get(records, 1), "zone")), name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_nests_and_uses_null),
        cmocka_unit_test(csv_has_the_same_columns_in_every_row),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
