#include "import/native/columns.h"
#include "suites.h"

/* Most values are small, so that patterns repeat and differences are short. One in eight is any 64-bit
 * value. */
static uint64_t random_word(uint64_t *state)
{
    return random_below(state, 8) ? random_below(state, 3) : random_below(state, UINT64_MAX);
}

static void make_records(uint64_t *state, size_t count, Bytes *records)
{
    static const uint8_t types[] = {KSPAN_CALL, KSPAN_LAUNCH, KSPAN_RANGE, KSPAN_WINDOW, KSPAN_KERNEL, 200};
    records->count = 0;
    for (size_t i = 0; i < count; i++) {
        KspanHead head = {.type = types[random_below(state, COUNT_OF(types))],
                          .words = 1 + random_below(state, 12)};
        uint32_t first = random_word(state);
        bytes_append(records, &head, sizeof head);
        bytes_append(records, &first, sizeof first);
        for (size_t word = 1; word < head.words; word++)
            bytes_append(records, &(uint64_t){random_word(state)}, sizeof(uint64_t));
    }
}

static size_t encode_random(uint64_t *state, Bytes *records, Bytes *columns)
{
    size_t count = 1 + random_below(state, 300);
    make_records(state, count, records);
    columns_encode((Records){.at = records->items, .end = records->items + records->count}, count, columns);
    return count;
}

START_TEST(decoding_restores_any_records_bit_for_bit)
{
    uint64_t state = _i + 1;
    Bytes records = {0}, columns = {0}, decoded = {0};
    for (int round = 0; round < 100; round++) {
        size_t count = encode_random(&state, &records, &columns);
        ck_assert_uint_le(columns.count, columns_most_bytes(records.count));
        ck_assert(columns_decode(&columns, count, records.count, &decoded));
        ck_assert_mem_eq(decoded.items, records.items, records.count);
        ck_assert(!columns_decode(&columns, count, records.count + 8, &decoded));
        ck_assert(!columns_decode(&columns, count, records.count - 8, &decoded));
    }
    array_free(&records);
    array_free(&columns);
    array_free(&decoded);
}
END_TEST

/* The checksum catches accidental damage, but a file can be written with bad columns and a valid checksum. */
START_TEST(damaged_columns_are_refused_or_give_the_stated_size)
{
    uint64_t state = _i + 1;
    int refused = 0;
    for (int round = 0; round < 200; round++) {
        Bytes records = {0}, columns = {0}, decoded = {0};
        size_t count = encode_random(&state, &records, &columns);
        for (int i = 0; i < 3; i++)
            columns.items[random_below(&state, columns.count)] = random_below(&state, 256);
        if (columns_decode(&columns, count, records.count, &decoded))
            ck_assert_uint_eq(decoded.count, records.count);
        else
            refused++;
        array_free(&records);
        array_free(&columns);
        array_free(&decoded);
    }
    ck_assert_int_gt(refused, 0);
}
END_TEST

/* The example in columns.h. */
START_TEST(repeated_records_become_patterns_and_planes_of_differences)
{
    const KspanHead head = {KSPAN_CALL, 0, sizeof(KspanCall) / 8};
    const KspanCall calls[] = {{head, .name = 1, .start_ns = 1000, .end_ns = 1040, .correlation = 7},
                               {head, .name = 2, .start_ns = 1100, .end_ns = 1145, .correlation = 8},
                               {head, .name = 1, .start_ns = 1210, .end_ns = 1250, .correlation = 9}};
    const uint8_t planes[COLUMN_PLANES][3] = {
        [0] = {0, 0, 1}, [2] = {0xd0, 0xc8, 0xdc}, [3] = {7, 0, 0}, [6] = {80, 90, 80}, [10] = {14, 2, 2}};
    Bytes columns = {0};
    columns_encode((Records){.at = (const uint8_t *)calls, .end = (const uint8_t *)(calls + 3)}, 3, &columns);
    ck_assert_mem_eq(columns.items, planes, sizeof planes);
    array_free(&columns);
}
END_TEST

SUITE(columns)
{
    tcase_add_test(tests, repeated_records_become_patterns_and_planes_of_differences);
    tcase_add_loop_test(tests, decoding_restores_any_records_bit_for_bit, 0, 3);
    tcase_add_loop_test(tests, damaged_columns_are_refused_or_give_the_stated_size, 0, 3);
}
