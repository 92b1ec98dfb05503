#include "cmd/arguments.h"

#include "base/suggestion.h"
#include "base/text.h"
#include "cmd/help.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long() returns. An option without a letter is FIRST_LONG_CODE plus the index of its row. */
enum {
    CODE_END = -1,
    CODE_OPERAND = 1,
    CODE_MISSING_VALUE = ':',
    CODE_INVALID = '?',
    CODE_HELP = 'h',
    FIRST_LONG_CODE = 256
};

typedef struct {
    const Command *command;
    void *settings;
    OptionList rows;
    const char **last_values;    /* parallel to `rows`: the last value of each flag that has a variable */
    const Option *operand_taker; /* the option just before, if it takes operands */
    bool has_operand_takers, wants_help;
    /* If there are such options, the verb's own operands are moved to the start of argv, over the words that
     * were read. */
    char **operands;
    size_t operand_count;
    char *repeated;

    /* The table in the form that getopt_long() needs. */
    ARRAY(struct option) long_options;
    char *letters;
} Parser;

static int code_of(const Parser *parser, const Option *row)
{
    return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - parser->rows.items);
}

static void add_row(Parser *parser, const Option *row)
{
    *array_push(&parser->long_options) =
        (struct option){row->name + strlen("--"), row->value_name ? required_argument : no_argument, NULL,
                        code_of(parser, row)};
    if (row->letter)
        text_append(&parser->letters, "", (char[]){row->letter, row->value_name ? ':' : '\0', '\0'});
}

static Parser parser_new(const Command *command, void *settings)
{
    Parser parser = {.command = command, .settings = settings, .rows = options_flatten(command->options)};
    parser.last_values = memory_zeroed(parser.rows.count + 1, sizeof *parser.last_values);
    ARRAY_FOR_EACH (row, &parser.rows)
        parser.has_operand_takers |= row->takes_operands;

    /* '+' makes getopt_long() stop at the first operand, and '-' makes it return each operand in its place.
     */
    const char *mode = command->operand_is_program ? "+" : parser.has_operand_takers ? "-" : "";
    parser.letters = memory_format("%s:h", mode);
    ARRAY_FOR_EACH (row, &parser.rows)
        if (row->name)
            add_row(&parser, row);
    *array_push(&parser.long_options) = (struct option){"help", no_argument, NULL, CODE_HELP};
    *array_push(&parser.long_options) = (struct option){0};
    return parser;
}

static void parser_free(Parser *parser)
{
    array_free(&parser->rows);
    array_free(&parser->long_options);
    free(parser->last_values);
    free(parser->letters);
}

static void repeat(Parser *parser, const char *word)
{
    char *quoted = text_shell_word(word);
    text_append(&parser->repeated, " ", quoted);
    free(quoted);
}

static bool parse_value(Parser *parser, const Option *row, const char *name, const char *text, Error *error)
{
    if (row->is_repeated)
        repeat(parser, row->name);
    if (row->is_repeated && row->value_name)
        repeat(parser, text);
    return row->parse(&(GivenOption){row, name, text, (char *)parser->settings + row->offset}, error);
}

static bool parse_option(Parser *parser, int code, Error *error)
{
    const Option *row = parser->rows.items;
    while (code_of(parser, row) != code)
        row++;
    const char *text = row->value_name ? optarg : "1";
    parser->operand_taker = row->takes_operands ? row : NULL;
    if (!row->variable)
        return parse_value(parser, row, row->name, text, error);
    parser->last_values[row - parser->rows.items] = text;
    return true;
}

static bool parse_operand(Parser *parser, char *operand, Error *error)
{
    if (parser->operand_taker)
        return parse_value(parser, parser->operand_taker, parser->operand_taker->name, operand, error);
    if (!parser->command->has_no_operands) {
        parser->operands[parser->operand_count++] = operand;
        return true;
    }
    char *takers = NULL;
    ARRAY_FOR_EACH (row, &parser->rows)
        if (row->takes_operands)
            text_append(&takers, " or ", row->name);
    error_set(error, "'%s' must come right after %s", operand, takers);
    free(takers);
    return false;
}

/* The caller frees the result, which may be NULL. */
static char *suggest_option(const Parser *parser, const char *word)
{
    ARRAY(const char *) names = {0};
    ARRAY_FOR_EACH (row, &parser->rows)
        if (row->name)
            *array_push(&names) = row->name;
    char *given = memory_copy_text(word, strcspn(word, "="));
    char *meant = suggest(given, names.items, NULL, (int)names.count);
    free(given);
    array_free(&names);
    return meant;
}

/* `word` is the last word that getopt_long() finished. It finishes none within a cluster such as -xq. */
static bool refuse_option(const Parser *parser, const char *word, bool finished_word, Error *error)
{
    const char *verb = parser->command->name;
    if (!finished_word || !text_starts_with(word, "--"))
        return error_set(error, "unknown option -%c; see 'kernspan %s --help'", optopt, verb);
    if (optopt)
        return error_set(error, "%.*s takes no value", (int)strcspn(word, "="), word);
    char *meant = suggest_option(parser, word);
    if (meant)
        error_set(error, "unknown option %s; did you mean %s?", word, meant);
    else
        error_set(error, "unknown option %s; see 'kernspan %s --help'", word, verb);
    free(meant);
    return false;
}

static bool parse_code(Parser *parser, int code, const char *word, bool finished_word, Error *error)
{
    switch (code) {
    case CODE_MISSING_VALUE:
        return error_set(error, "%s needs a value", word);
    case CODE_INVALID:
        return refuse_option(parser, word, finished_word, error);
    case CODE_OPERAND:
        return parse_operand(parser, optarg, error);
    case CODE_HELP:
        parser->wants_help = true;
        parser->operand_taker = NULL;
        return true;
    default:
        return parse_option(parser, code, error);
    }
}

static bool parse_words(Parser *parser, int argc, char **argv, Error *error)
{
    opterr = 0;
    while (!parser->wants_help || !parser->command->help_ends_parsing) {
        int before = optind;
        int code = getopt_long(argc, argv, parser->letters, parser->long_options.items, NULL);
        if (code == CODE_END)
            break;
        if (!parse_code(parser, code, argv[optind - 1], optind > before, error))
            return false;
    }
    /* Only the words after "--" can be left for an option that takes operands. */
    for (; parser->has_operand_takers && optind < argc; optind++)
        if (!parse_operand(parser, argv[optind], error))
            return false;
    return true;
}

/* An empty variable counts as absent. It is removed, so that no later code takes it for a setting. */
static bool parse_flag_or_variable(Parser *parser, const Option *row, Error *error)
{
    const char *flag = parser->last_values[row - parser->rows.items], *variable = getenv(row->variable);
    if (flag)
        return parse_value(parser, row, row->name, flag, error);
    if (variable && *variable)
        return parse_value(parser, row, row->variable, variable, error);
    unsetenv(row->variable);
    return true;
}

bool arguments_parse(const Command *command, int argc, char **argv, void *settings, Arguments *arguments,
                     Error *error)
{
    Parser parser = parser_new(command, settings);
    parser.operands = argv + 1;
    bool ok = parse_words(&parser, argc, argv, error);
    ARRAY_FOR_EACH (row, &parser.rows)
        if (ok && row->variable && !parser.wants_help)
            ok = parse_flag_or_variable(&parser, row, error);
    *arguments = (Arguments){argv + optind, argc - optind, ok && parser.wants_help, parser.repeated};
    if (parser.has_operand_takers) {
        parser.operands[parser.operand_count] = NULL;
        *arguments =
            (Arguments){parser.operands, parser.operand_count, arguments->printed_help, parser.repeated};
    }
    if (arguments->printed_help)
        help_print(command);
    parser_free(&parser);
    return ok;
}
