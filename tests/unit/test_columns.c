#include "import/native/columns.h"
#include "suites.h"

/* Small values mostly, so that patterns repeat and differences are short; now and then any at all. */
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

START_TEST(any_records_come_back_bit_for_bit)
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

/* A checksum keeps damage from the decoder, but not a file that was made wrong. */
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

SUITE(columns)
{
    tcase_add_loop_test(tests, any_records_come_back_bit_for_bit, 0, 3);
    tcase_add_loop_test(tests, damaged_columns_are_refused_or_give_the_stated_size, 0, 3);
}
