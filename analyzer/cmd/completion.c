#include "cmd/completion.h"

#include "base/text.h"
#include "cmd/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The word at the cursor. Its first `kept` bytes, such as "--view=steps,", begin every candidate. */
typedef struct {
    const char *text;
    size_t kept;
} Typed;

static void offer(Typed typed, const char *candidate, const char *description)
{
    if (text_starts_with(candidate, typed.text + typed.kept))
        printf("%.*s%s%s%s\n", (int)typed.kept, typed.text, candidate, *description ? "\t" : "", description);
}

/* Offers the items under "Tables:" for a TABLE. */
static bool offer_listed(const Usage *usage, const char *value_name, Typed typed)
{
    char *heading = memory_format("%ss:", value_name);
    bool inside = false, found = false;
    ARRAY_FOR_EACH (piece, &usage->pieces) {
        if (piece->kind != PIECE_ITEM)
            inside = strcasecmp(piece->text, heading) == 0;
        else if (inside)
            offer(typed, piece->term, piece->text);
        found |= inside;
    }
    free(heading);
    return found;
}

/* "a (default), b or c; more" gives "a, b,c". */
static char *as_list(const char *description)
{
    char *list = memory_format("%s", description), *end = list;
    for (const char *next = description; *next && *next != ';';) {
        if (text_starts_with(next, " (") && strchr(next, ')')) {
            next = strchr(next, ')') + 1;
        } else if (text_starts_with(next, " or ")) {
            next += strlen(" or ");
            *end++ = ',';
        } else {
            *end++ = *next++;
        }
    }
    *end = '\0';
    return list;
}

/* Offers the single words that a description lists: at its start, unless the flag takes several. */
static void offer_described(const char *description, bool takes_several, Typed typed)
{
    char *list = as_list(description), *rest = list;
    ARRAY(char *) choices = {0};
    for (char *word; (word = strtok_r(NULL, ",", &rest));) {
        word += strspn(word, " ");
        char *space = strrchr(word, ' ');
        if (space && (choices.count || !takes_several))
            break;
        *array_push(&choices) = space ? space + 1 : word;
    }
    for (size_t i = 0; choices.count > 1 && i < choices.count; i++)
        offer(typed, choices.items[i], "");
    array_free(&choices);
    free(list);
}

static void offer_values(const Usage *usage, const struct option *flag, Typed typed)
{
    static const char *const paths[] = {"FILE", "FOLDER", "PATH", "RUN", "SUMMARY", "TRACE"};
    const char *syntax = "PATH";
    const Piece *item = usage_item(usage, flag->name, &syntax);
    char *value_name = memory_copy_text(syntax, strcspn(syntax, " ,.|"));
    bool is_path = !item || text_index(value_name, paths, COUNT_OF(paths)) >= 0;
    puts(is_path ? "files" : "words");
    if (!is_path) {
        bool takes_several = strstr(syntax, ",...");
        const char *comma = strrchr(typed.text, ','), *alternative = strchr(syntax, '|');
        if (takes_several && comma)
            typed.kept = comma + 1 - typed.text;
        else if (alternative)
            offer(typed, alternative + 1, "");
        if (!offer_listed(usage, value_name, typed))
            offer_described(item->text, takes_several, typed);
    }
    free(value_name);
}

static void offer_flags(const Usage *usage, Typed typed)
{
    puts("words");
    ARRAY_FOR_EACH (flag, &usage->flags.options) {
        const char *unused;
        const Piece *item = usage_item(usage, flag->name, &unused);
        char *word = memory_format("--%s", flag->name);
        offer(typed, word, item ? item->text : "");
        free(word);
    }
}

/* The flag that the first `length` bytes of a word name, if it takes a value. */
static const struct option *flag_with_value(const Usage *usage, const char *word, size_t length)
{
    ARRAY_FOR_EACH (flag, &usage->flags.options) {
        bool is_long = text_starts_with(word, "--") && strlen(flag->name) + 2 == length &&
                       text_starts_with(word + 2, flag->name);
        bool is_short = length == 2 && word[0] == '-' && word[1] == flag->val;
        if (flag->has_arg == required_argument && (is_long || is_short))
            return flag;
    }
    return NULL;
}

static void complete_verb(const Usage *usage, int count, char *const words[])
{
    const char *last = words[count - 1];
    const struct option *waiting = NULL;
    for (int i = 0; i < count - 1; i++) {
        bool is_dashes = !waiting && strcmp(words[i], "--") == 0;
        if (is_dashes || (!waiting && usage->flags.end_at_program && words[i][0] != '-')) {
            puts(is_dashes && i == count - 2 && usage->flags.end_at_program ? "commands" : "files");
            return;
        }
        waiting = waiting ? NULL : flag_with_value(usage, words[i], strlen(words[i]));
    }
    size_t name_length = strcspn(last, "=");
    const struct option *joined = last[name_length] ? flag_with_value(usage, last, name_length) : NULL;
    if (waiting)
        offer_values(usage, waiting, (Typed){last, 0});
    else if (joined)
        offer_values(usage, joined, (Typed){last, name_length + 1});
    else if (last[0] == '-')
        offer_flags(usage, (Typed){last, 0});
    else
        puts(usage->flags.end_at_program ? "commands" : "files");
}

void completion_print(const Command *const commands[], int count, char *const words[])
{
    if (count < 2 || (count == 2 && strcmp(words[0], "help") == 0)) {
        Typed typed = {count ? words[count - 1] : "", 0};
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
    Usage usage = usage_of(command);
    complete_verb(&usage, count - 1, words + 1);
    usage_free(&usage);
}
