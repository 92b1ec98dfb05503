#include "cmd/completion.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The word at the cursor. Every candidate begins with its first `prefix_length` bytes, such as
 * "--view=steps,". */
typedef struct {
    const char *text;
    size_t prefix_length;
} TypedWord;

/* The description may be NULL. */
static void offer(TypedWord typed, const char *candidate, const char *description)
{
    if (text_starts_with(candidate, typed.text + typed.prefix_length))
        printf("%.*s%s%s%s\n", (int)typed.prefix_length, typed.text, candidate, description ? "\t" : "",
               description ?: "");
}

static void offer_choices(const Option *option, TypedWord typed)
{
    const char *comma = strrchr(typed.text, ',');
    if (option->completion == COMPLETE_CHOICE_LIST && comma)
        typed.prefix_length = comma + 1 - typed.text;
    OptionChoices choices = option_choices(option);
    for (size_t i = 0; i < choices.names.count; i++)
        offer(typed, choices.names.items[i], choices.summaries.items[i]);
    option_choices_free(&choices);
}

static void offer_values(const Option *option, TypedWord typed)
{
    ValueCompletion kind = option->completion;
    puts(kind == COMPLETE_FILE ? "files" : kind == COMPLETE_FOLDER ? "files\nfolders" : "words");
    if (kind == COMPLETE_CHOICE || kind == COMPLETE_CHOICE_LIST)
        offer_choices(option, typed);
}

static void offer_options(const OptionList *options, TypedWord typed)
{
    puts("words");
    ARRAY_FOR_EACH (option, options) {
        if (!option->name)
            continue;
        char *help = option_help(option);
        offer(typed, option->name, help);
        free(help);
    }
    offer(typed, "--help", "print this verb's help");
}

/* The option that the first `length` bytes of the word name, or NULL if they name none that takes a value. */
static const Option *option_with_value(const OptionList *options, const char *word, size_t length)
{
    ARRAY_FOR_EACH (option, options) {
        if (!option->value_name)
            continue;
        bool is_long = strlen(option->name) == length && text_starts_with(word, option->name);
        bool is_short = length == 2 && word[0] == '-' && word[1] == option->letter;
        if (is_long || is_short)
            return option;
    }
    return NULL;
}

static void complete_word(const Command *command, const OptionList *options, const char *word)
{
    size_t name_length = strcspn(word, "=");
    const Option *option = word[name_length] ? option_with_value(options, word, name_length) : NULL;
    if (option)
        offer_values(option, (TypedWord){word, name_length + 1});
    else if (word[0] == '-')
        offer_options(options, (TypedWord){word, 0});
    else
        puts(command->operand_is_program ? "commands" : "files");
}

static void complete_verb(const Command *command, const OptionList *options, int count, char *const words[])
{
    const Option *needs_value = NULL;
    for (int i = 0; i < count - 1; i++) {
        bool is_dashes = !needs_value && strcmp(words[i], "--") == 0;
        if (is_dashes || (!needs_value && command->operand_is_program && words[i][0] != '-')) {
            puts(is_dashes && i == count - 2 && command->operand_is_program ? "commands" : "files");
            return;
        }
        needs_value = needs_value ? NULL : option_with_value(options, words[i], strlen(words[i]));
    }
    if (needs_value)
        offer_values(needs_value, (TypedWord){words[count - 1], 0});
    else
        complete_word(command, options, words[count - 1]);
}

void completion_print(const Command *const commands[], int count, char *const words[])
{
    if (count < 2 || (count == 2 && strcmp(words[0], "help") == 0)) {
        TypedWord typed = {count ? words[count - 1] : "", 0};
        puts("words");
        for (const Command *const *command = commands; *command; command++)
            offer(typed, (*command)->name, (*command)->summary);
        if (typed.text[0] == '-') {
            offer(typed, "--help", "list the verbs");
            offer(typed, "--version", "print the version");
        }
        return;
    }
    const Command *command = command_named(commands, words[0]);
    if (!command)
        return;
    OptionList options = options_flatten(command->options);
    complete_verb(command, &options, count - 1, words + 1);
    array_free(&options);
}
