/* A verb's options, as one table that drives parsing, the help, the man page and completion.
 *
 * Each verb keeps its settings in a struct, and each row of its table says which field an option fills:
 *
 *     static const Option options[] = {
 *         {"--detail", OPTION_FLAG(Report, detail), .help = "show each operator's kernels"},
 *         {"--top", "N", OPTION_INTEGER(Report, top, 1), .help = "print only the first N rows"},
 *         {"--unit", "UNIT", OPTION_CHOICE(Report, unit), CHOICES(unit_names, 4), .help = "{choices}"},
 *         {"--what-if", "PATTERN=F", OPTION_PARSED(Report, what_if, parse_what_if), .help = "..."},
 *         {OPTION_GROUP(Report, reading, read_options)},
 *         {0},
 *     };
 *
 * A group is a table that several verbs share. Its rows fill a struct that is a field of the verb's own. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

typedef struct Option Option;

/* One use of an option, on the command line or in the environment. */
typedef struct {
    const Option *option;
    const char *name; /* the flag or the variable that the user set, for error messages */
    const char *text; /* the value; it is "1" for an option that takes none */
    void *field;      /* where the value goes */
} GivenOption;

typedef bool OptionParser(const GivenOption *given, Error *error);

/* What a shell offers for an option's value. */
typedef enum {
    COMPLETE_NOTHING,
    COMPLETE_FILE,
    COMPLETE_FOLDER,
    COMPLETE_CHOICE,
    COMPLETE_CHOICE_LIST /* several choices with commas between them */
} ValueCompletion;

/* The words that an option accepts. `summaries` is parallel to `names`, and its items may be NULL. */
typedef struct {
    ARRAY(const char *) names, summaries;
} OptionChoices;

struct Option {
    const char *name;       /* such as "--output" */
    const char *value_name; /* such as "FILE", or NULL if the option takes no value */
    char letter;            /* of the short form, such as 'o' for -o, or 0 */
    const char *help;       /* "{choices}" in it stands for the choices, as in "a, b or c" */
    ValueCompletion completion;

    OptionParser *parse;
    size_t offset;   /* of the field that the option or the group fills */
    int64_t minimum; /* for OPTION_INTEGER */

    /* The choices are a fixed array, or a function adds them. If there is a heading, the help lists the
     * choices under it, with their summaries. */
    const char *const *choices;
    int choice_count;
    void (*add_choices)(OptionChoices *choices);
    const char *choices_heading;

    /* If this is set, the variable gives the value when the flag is absent. Only the value that wins is
     * parsed: that of the last flag, or else the variable's. */
    const char *variable;

    /* It says how a trace is read, so a command that is suggested for the same trace repeats it. */
    bool is_repeated;

    /* The operands that follow the option are more values for it, as in `--baseline a b c`. */
    bool takes_operands;

    /* A row without a name includes a group, or starts a section of the help. */
    const Option *group;
    const char *heading;
};

/* The offset of a field. It does not compile unless the field has the type that the parser writes. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `Field` is a type
#define OPTION_OFFSET(Struct, field, Field) _Generic(((Struct *)0)->field, Field : offsetof(Struct, field))

/* These say how a value is parsed and which field gets it. A row may instead set only `.parse`, and its
 * parser then gets the whole struct as its field. */
#define OPTION_FLAG(Struct, field) .parse = option_parse_flag, .offset = OPTION_OFFSET(Struct, field, bool)
#define OPTION_TEXT(Struct, field)                                                                           \
    .parse = option_parse_text, .offset = OPTION_OFFSET(Struct, field, const char *)
#define OPTION_INTEGER(Struct, field, least)                                                                 \
    .parse = option_parse_integer, .offset = OPTION_OFFSET(Struct, field, int64_t), .minimum = (least)
#define OPTION_CHOICE(Struct, field)                                                                         \
    .parse = option_parse_choice, .offset = OPTION_OFFSET(Struct, field, int), .completion = COMPLETE_CHOICE
#define OPTION_PARSED(Struct, field, parser) .parse = (parser), .offset = offsetof(Struct, field)
#define OPTION_GROUP(Struct, field, rows) .group = (rows), .offset = offsetof(Struct, field)

#define CHOICES(names, count) .choices = (names), .choice_count = (count)

OptionParser option_parse_flag, option_parse_text, option_parse_integer, option_parse_choice;

/* These two help a verb's own parsers. Letter case does not matter. The first finds `text` among the option's
 * choices. The second reads a comma-separated list, and sets bit i for choice i. */
bool option_find_choice(const GivenOption *given, const char *text, int *index, Error *error);
bool option_find_choices(const GivenOption *given, uint64_t *bits, Error *error);

/* The caller frees the result with option_choices_free(). */
OptionChoices option_choices(const Option *option);
void option_choices_add(OptionChoices *choices, const char *name, const char *summary);
void option_choices_free(OptionChoices *choices);

/* The option's help with its choices filled in. The caller frees the result. */
char *option_help(const Option *option);

typedef ARRAY(Option) OptionList;

/* Copies a table, with each group replaced by its rows. All offsets are then relative to the verb's struct.
 * The caller frees the result with array_free(). */
OptionList options_flatten(const Option *table);
