/* usage: print_pickle FILE...
 * Prints what the pickle reader makes of each file, on one line, for a comparison with Python's reader. */
#include "import/import.h"
#include "import/pickle/pickle.h"

#include <inttypes.h>
#include <stdio.h>

// NOLINTNEXTLINE(misc-no-recursion): the reader has limited the depth
static void print_value(const Pickle *pickle, PickleValue value)
{
    PickleTag tag = pickle_tag(value);
    if (tag == PICKLE_CONSTANT) {
        fputs((const char *[]){"None", "False", "True", "huge"}[pickle_index(value)], stdout);
    } else if (tag == PICKLE_SMALL || tag == PICKLE_INTEGER) {
        printf("%" PRId64, pickle_integer(pickle, value));
    } else if (tag == PICKLE_FLOAT) {
        printf("float:%016" PRIx64, (uint64_t)pickle->numbers.items[pickle_index(value)]);
    } else if (tag == PICKLE_TEXT || tag == PICKLE_BYTES) {
        fputs(tag == PICKLE_TEXT ? "str:" : "bytes:", stdout);
        for (const char *at = names_text(&pickle->texts, pickle_index(value)); *at; at++)
            printf("%02x", (unsigned char)*at);
    } else {
        PickleItems list = pickle_items(pickle, value, tag);
        putchar(tag == PICKLE_LIST ? '[' : '{');
        for (size_t i = 0; i < list.count; i++) {
            print_value(pickle, list.items[i]);
            putchar(',');
        }
        putchar(tag == PICKLE_LIST ? ']' : '}');
    }
}

int main(int argc, char **argv)
{
    ImportOptions options = import_default_options();
    for (int i = 1; i < argc; i++) {
        Error error;
        Pickle pickle = {0};
        Input *input = input_open(argv[i], &options, &error);
        if (!input || !pickle_read(input, &options.limits, &pickle, &error))
            printf("refused: %s", error.text);
        else if (pickle.is_cut_short)
            fputs("cut short", stdout);
        else
            print_value(&pickle, pickle.root);
        putchar('\n');
        pickle_free(&pickle);
        input_close(input);
    }
    return 0;
}
