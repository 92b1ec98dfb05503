#include "cmd/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_WIDTH = 90,
    ITEM_TEXT_COLUMN = 24,
    LEAST_GAP = 2 /* between an item's term and its text */
};

static void print_usage(const Command *command, const HelpPrinter *printer)
{
    for (const char *form = command->usage; *form; form += *form == '\n') {
        int length = (int)strcspn(form, "\n");
        char *line = memory_format("kernspan %s %.*s", command->name, length, form);
        printer->usage(line, form == command->usage);
        free(line);
        form += length;
    }
}

static void print_paragraphs(const char *text, const HelpPrinter *printer)
{
    for (; text && *text; text += *text == '\n') {
        char *paragraph = memory_copy_text(text, strcspn(text, "\n"));
        printer->paragraph(paragraph);
        text += strlen(paragraph);
        free(paragraph);
    }
}

static void print_option(const Option *option, const HelpPrinter *printer)
{
    const char short_form[] = {'-', option->letter, ',', ' ', '\0'};
    char *term = memory_format("%s%s%s%s", option->letter ? short_form : "", option->name,
                               option->value_name ? " " : "", option->value_name ?: "");
    char *text = option_help(option);
    printer->item(term, text);
    free(term);
    free(text);
}

static void print_choices(const Option *option, const HelpPrinter *printer)
{
    OptionChoices choices = option_choices(option);
    printer->list(option->choices_heading);
    for (size_t i = 0; i < choices.names.count; i++)
        if (choices.summaries.items[i])
            printer->item(choices.names.items[i], choices.summaries.items[i]);
    option_choices_free(&choices);
}

void help_print_with(const Command *command, const HelpPrinter *printer)
{
    OptionList rows = options_flatten(command->options);
    print_usage(command, printer);
    print_paragraphs(command->description, printer);
    ARRAY_FOR_EACH (row, &rows) {
        if (row->heading || row == rows.items)
            printer->list(row->heading);
        if (row->name)
            print_option(row, printer);
    }
    ARRAY_FOR_EACH (row, &rows)
        if (row->choices_heading)
            print_choices(row, printer);
    print_paragraphs(command->notes, printer);
    array_free(&rows);
}

/* The cursor is at column `indent`, and each further line starts there too. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            printf("\n%*s", indent, "");
            column = indent;
        }
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

static void print_plain_usage(const char *line, bool is_first)
{
    printf("%-6s %s\n", is_first ? "usage:" : "", line);
}

static void print_plain_paragraph(const char *text)
{
    putchar('\n');
    print_wrapped(text, 0);
}

static void print_plain_list(const char *heading)
{
    putchar('\n');
    if (heading)
        printf("%s:\n", heading);
}

static void print_plain_item(const char *term, const char *text)
{
    int column = printf("  %s", term);
    if (column + LEAST_GAP > ITEM_TEXT_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", ITEM_TEXT_COLUMN - column, "");
    print_wrapped(text, ITEM_TEXT_COLUMN);
}

void help_print(const Command *command)
{
    help_print_with(command, &(HelpPrinter){print_plain_usage, print_plain_paragraph, print_plain_list,
                                            print_plain_item});
}
