/* Tests which importer is chosen for a file. Three test formats are listed after the real ones. */
#include "suites.h"

#include "import/format.h"

static FormatMatch recognize_json(const ImportFile *file)
{
    return import_file_contains(file, "\"spans\"") ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

static FormatMatch recognize_log(const ImportFile *file)
{
    return import_file_has_extension(file, ".log") ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

static FormatMatch recognize_database(const ImportFile *file)
{
    return import_file_has_extension(file, ".db") ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

static const Importer *const IMPORTERS[] = {
#define IMPORTER(name) &name##_importer,
#include "import/importers.def"
#undef IMPORTER
    &(const Importer){.name = "spans", .is_text = true, .recognize = recognize_json},
    &(const Importer){.name = "log", .is_text = true, .recognize = recognize_log},
    &(const Importer){.name = "database", .recognize = recognize_database},
    NULL,
};

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *path, *content;
    size_t length;
    const char *importer;
    char first_byte; /* as the importer sees it */
} FILES[] = {
    {"a.json", BYTES("{\"traceEvents\": []}"), "chrome", '{'},
    {"a.json", BYTES("{\"spans\": []}"), "spans", '{'},
    {"-", BYTES("\0{\0\"\0s\0p\0a\0n\0s\0\""), "spans", '{'},
    {"-", BYTES("\xfe\xff\0{\0}"), "chrome", '{'},
    {"a.log", BYTES("[12:00:01] gemm 5"), "log", '['},
    {"a.log.gz", BYTES("[12:00:01] gemm 5"), "log", '['},
    {"a.log.txt", BYTES("gemm 5"), "none", 'g'},
    {"a.sqlite", BYTES("SQLite format 3\0"), "nsys", 'S'},
    {"a.db", BYTES("SQLite format 3\0"), "database", 'S'},
    {"a.db", BYTES("\0a\0b"), "database", '\0'},
    {"a.nsys-rep", BYTES("\1\2\3"), "nsys-rep", '\1'},
    {"a.nsys-rep", BYTES("[]"), "chrome", '['},
};

START_TEST(the_most_specific_format_gets_the_file)
{
    ImportOptions options = import_default_options();
    Error error;
    Input *input = input_open_memory(FILES[_i].content, FILES[_i].length, &options, &error);
    ImportFile file = {.path = FILES[_i].path, .input = input, .options = &options};
    ImporterChoice choice;
    ck_assert(importer_choose(IMPORTERS, &file, &choice, &error));
    ck_assert_str_eq(choice.importer ? choice.importer->name : "none", FILES[_i].importer);
    ck_assert_int_eq(file.head[0], FILES[_i].first_byte);
    input_close(input);
}

SUITE(formats)
{
    tcase_add_loop_test(tests, the_most_specific_format_gets_the_file, 0, COUNT_OF(FILES));
}
