#include "cmd/option.h"

#include "base/suggestion.h"
#include "base/text.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool option_parse_flag(const GivenOption *given, Error *error)
{
    (void)error;
    *(bool *)given->field = true;
    return true;
}

bool option_parse_text(const GivenOption *given, Error *error)
{
    (void)error;
    *(const char **)given->field = given->text;
    return true;
}

bool option_parse_integer(const GivenOption *given, Error *error)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(given->text, &end, 10);
    if (end == given->text || *end || errno || value < given->option->minimum)
        return error_set(error, "%s takes a whole number from %" PRId64 " up, not '%s'", given->name,
                         given->option->minimum, given->text);
    *(int64_t *)given->field = value;
    return true;
}

bool option_parse_choice(const GivenOption *given, Error *error)
{
    return option_find_choice(given, given->text, given->field, error);
}

bool option_find_choice(const GivenOption *given, const char *text, int *index, Error *error)
{
    OptionChoices choices = option_choices(given->option);
    int count = (int)choices.names.count;
    *index = text_index(text, choices.names.items, count);
    char *meant = *index < 0 ? suggest(text, choices.names.items, choices.summaries.items, count) : NULL;
    if (meant)
        error_set(error, "%s does not take '%s'; did you mean %s?", given->name, text, meant);
    else if (*index < 0)
        error_set_choices(error, given->name, choices.names.items, count, text);
    free(meant);
    option_choices_free(&choices);
    return *index >= 0;
}

bool option_find_choices(const GivenOption *given, uint64_t *bits, Error *error)
{
    *bits = 0;
    for (const char *item = given->text;; item += strcspn(item, ",") + 1) {
        item += strspn(item, " ");
        char *word = memory_copy_text(item, strcspn(item, ","));
        int index;
        bool known = option_find_choice(given, word, &index, error);
        free(word);
        if (!known)
            return false;
        assert(index < 64);
        *bits |= UINT64_C(1) << index;
        if (!strchr(item, ','))
            return true;
    }
}

OptionChoices option_choices(const Option *option)
{
    OptionChoices choices = {0};
    for (int i = 0; i < option->choice_count; i++)
        option_choices_add(&choices, option->choices[i], NULL);
    if (option->add_choices)
        option->add_choices(&choices);
    return choices;
}

void option_choices_add(OptionChoices *choices, const char *name, const char *summary)
{
    *array_push(&choices->names) = name;
    *array_push(&choices->summaries) = summary;
}

void option_choices_free(OptionChoices *choices)
{
    array_free(&choices->names);
    array_free(&choices->summaries);
}

/* Returns "a, b or c". The caller frees the result. */
static char *list_choices(const Option *option)
{
    OptionChoices choices = option_choices(option);
    char *list = NULL;
    for (size_t i = 0; i < choices.names.count; i++)
        text_append(&list, i + 1 < choices.names.count ? ", " : " or ", choices.names.items[i]);
    option_choices_free(&choices);
    assert(list);
    return list;
}

char *option_help(const Option *option)
{
    static const char placeholder[] = "{choices}";
    assert(option->help);
    const char *place = strstr(option->help, placeholder);
    if (!place)
        return memory_format("%s", option->help);
    char *list = list_choices(option);
    char *help = memory_format("%.*s%s%s", (int)(place - option->help), option->help, list,
                               place + strlen(placeholder));
    free(list);
    return help;
}

// NOLINTNEXTLINE(misc-no-recursion): the tables are constants, and groups nest only two deep
static void append_rows(OptionList *list, const Option *table, size_t offset, bool is_repeated)
{
    for (const Option *row = table; row && (row->name || row->group || row->heading); row++) {
        Option copy = *row;
        copy.offset += offset;
        copy.is_repeated |= is_repeated;
        if (row->group)
            append_rows(list, row->group, copy.offset, copy.is_repeated);
        else
            *array_push(list) = copy;
    }
}

OptionList options_flatten(const Option *table)
{
    OptionList list = {0};
    append_rows(&list, table, 0, false);
    return list;
}
