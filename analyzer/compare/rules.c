#include "compare/rules.h"

#include "base/cpp_names.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_BYTES = 1 << 20,
    LONGEST_KEY = 64
};

#define DOUBT_NAME(constant, name) name,
const char *const doubt_names[DOUBT_COUNT] = {DOUBTS(DOUBT_NAME)};
#undef DOUBT_NAME

static const Budget budgets[] = {
    {"step_time", QUANTITY_TIME, "steps", "wall_ns"},
    {"computation_time", QUANTITY_TIME, "communication", "computation_ns"},
    {"peak_memory", QUANTITY_BYTES, "memory_peaks", "peak_allocated_bytes"},
    {"peak_reserved_memory", QUANTITY_BYTES, "memory_peaks", "peak_reserved_bytes"},
    {"launches", QUANTITY_COUNT, "steps", "launches"},
    {"synchronizations", QUANTITY_COUNT, "steps", "synchronizations"},
    {"exposed_communication", QUANTITY_TIME, "communication", "exposed_ns"},
};

static const char *const tables[] = {"steps", "model",     "ranges", "operators",    "kernels",
                                     "api",   "transfers", "memory", "memory_peaks", "communication"};

typedef struct {
    Rules *rules;
    int line;
    char section[LONGEST_KEY];
    Names seen; /* the keys that may be given only once */
    Error *error;
} Reader;

Rules rules_new(void)
{
    return (Rules){.threshold = NAN, .floor_ns = NAN, .warmup = UNKNOWN};
}

void rules_free(Rules *rules)
{
    ARRAY_FOR_EACH (rule, &rules->list)
        free(rule->pattern);
    array_free(&rules->list);
}

static char *lower_copy(const char *text, size_t length)
{
    char *copy = memory_copy_text(text, length);
    for (char *letter = copy; *letter; letter++)
        *letter = tolower((unsigned char)*letter);
    return copy;
}

/* "Step time", "step-time" and "STEP_TIME" are one key. */
static void normalize(char key[LONGEST_KEY], const char *text, size_t length)
{
    size_t used = 0;
    bool parted = false;
    for (size_t i = 0; i < length && used + 2 < LONGEST_KEY; i++) {
        if (strchr(" \t-_", text[i])) {
            parted = used > 0;
            continue;
        }
        if (parted)
            key[used++] = '_';
        key[used++] = tolower((unsigned char)text[i]);
        parted = false;
    }
    key[used] = '\0';
}

bool rules_allow(Rules *rules, const char *names, Error *error)
{
    do {
        char name[LONGEST_KEY];
        size_t length = strcspn(names, ", \t");
        normalize(name, names, length);
        int doubt = text_index(name, doubt_names, DOUBT_COUNT);
        if (doubt < 0)
            return error_set_choices(error, "allow", doubt_names, DOUBT_COUNT, name);
        rules->allowed |= 1U << doubt;
        names += length + strspn(names + length, ", \t");
    } while (*names);
    return true;
}

static bool unknown_key(const Reader *reader, const char *section, const char *const keys[], int count,
                        const char *key)
{
    if (reader->rules->allowed & 1U << DOUBT_UNKNOWN_KEY)
        return true;
    error_set_choices(reader->error, section, keys, count, key);
    return error_prefix(reader->error, "unknown key");
}

static bool read_setting(Reader *reader, const char *key, const char *value)
{
    enum {
        THRESHOLD,
        FLOOR,
        WARMUP,
        STRICT,
        ALLOW
    };
    static const char *const keys[] = {"threshold", "floor", "warmup", "strict", "allow"};
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    Rules *rules = reader->rules;
    double number = 0;
    int setting = text_index(key, keys, COUNT_OF(keys));
    switch (setting) {
    case THRESHOLD:
    case FLOOR: {
        double *target = setting == THRESHOLD ? &rules->threshold : &rules->floor_ns;
        return quantity_parse(key, value, setting == THRESHOLD ? QUANTITY_SHARE : QUANTITY_TIME,
                              isnan(*target) ? target : &number, NULL, reader->error);
    }
    case WARMUP:
        if (!quantity_parse(key, value, QUANTITY_COUNT, &number, NULL, reader->error) ||
            number != floor(number))
            return error_set(reader->error, "warmup takes a whole number of steps, not '%s'", value);
        rules->warmup = rules->warmup == UNKNOWN ? (int64_t)number : rules->warmup;
        return true;
    case STRICT: {
        int truth = text_index(value, truths, COUNT_OF(truths));
        rules->strict |= truth % 2 == 1;
        return truth >= 0 || error_set(reader->error, "strict takes true or false, not '%s'", value);
    }
    case ALLOW:
        return rules_allow(rules, value, reader->error);
    default:
        return unknown_key(reader, "[gate]", keys, COUNT_OF(keys), key);
    }
}

static bool read_budget(Reader *reader, const char *key, const char *value)
{
    const char *keys[COUNT_OF(budgets)];
    for (size_t i = 0; i < COUNT_OF(budgets); i++)
        keys[i] = budgets[i].key;
    int index = text_index(key, keys, COUNT_OF(keys));
    if (index < 0)
        return unknown_key(reader, "[budgets]", keys, COUNT_OF(keys), key);
    Rule rule = {.kind = RULE_BUDGET, .line = reader->line, .budget = &budgets[index]};
    if (!quantity_parse(key, value, rule.budget->quantity, &rule.value, NULL, reader->error))
        return false;
    *array_push(&reader->rules->list) = rule;
    return true;
}

/* To be freed. */
static char *unquoted(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0];
    return memory_copy_text(text + quoted, length - 2 * quoted);
}

static bool read_rule(Reader *reader, const char *table, const char *key, const char *value)
{
    static const char *const keys[] = {[RULE_THRESHOLD] = "threshold",
                                       [RULE_FLOOR] = "floor",
                                       [RULE_TOLERANCE] = "tolerance",
                                       [RULE_IGNORE] = "ignore"};
    int kind = text_index(key, keys, COUNT_OF(keys));
    if (kind < 0)
        return unknown_key(reader, "a table's section", keys, COUNT_OF(keys), key);
    Rule rule = {.kind = kind, .line = reader->line, .table = table};
    if (kind == RULE_IGNORE && !*value)
        return error_set(reader->error, "ignore needs a pattern; * is every name");
    Quantity quantity = kind == RULE_FLOOR ? QUANTITY_TIME : QUANTITY_SHARE;
    if (kind != RULE_IGNORE && !quantity_parse(key, value, quantity, &rule.value, &value, reader->error))
        return false;
    char *pattern = unquoted(*value ? value : "*");
    rule.pattern = lower_copy(pattern, strlen(pattern));
    free(pattern);
    *array_push(&reader->rules->list) = rule;
    return true;
}

static bool read_pair(Reader *reader, const char *section, const char *key, const char *value)
{
    int table = text_index(section, tables, COUNT_OF(tables));
    if (table >= 0 || strcmp(section, "all") == 0)
        return read_rule(reader, table >= 0 ? tables[table] : NULL, key, value);
    bool is_budget = strcmp(section, "budgets") == 0 || strcmp(section, "budget") == 0;
    if (!is_budget && *section && strcmp(section, "gate") != 0) {
        if (reader->rules->allowed & 1U << DOUBT_UNKNOWN_KEY)
            return true;
        error_set_choices(reader->error, "besides gate, budgets and all, a section's name", tables,
                          COUNT_OF(tables), section);
        return error_prefix(reader->error, "unknown section");
    }
    size_t known = names_limit(&reader->seen);
    if (strcmp(key, "allow") != 0 && names_add(&reader->seen, key) < known)
        return error_set(reader->error, "%s is given twice", key);
    return is_budget ? read_budget(reader, key, value) : read_setting(reader, key, value);
}

/* The length of a line without its comment, which starts with # or ; at its start or after a space. */
static size_t before_comment(const char *line, size_t length)
{
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        if (!quoted && strchr("#;", line[i]) && (i == 0 || isblank((unsigned char)line[i - 1])))
            return i;
    }
    return length;
}

/* The line has no indentation and no line end. */
static bool read_line(Reader *reader, char *line)
{
    size_t length = before_comment(line, strlen(line));
    while (length && isblank((unsigned char)line[length - 1]))
        length--;
    line[length] = '\0';
    size_t split = strcspn(line, line[0] == '[' ? "]" : "=:");
    if (split == length)
        return !length || error_set(reader->error, "expected [SECTION] or KEY = VALUE");
    if (line[0] == '[') {
        normalize(reader->section, line + 1, split - 1);
        return split + 1 == length || error_set(reader->error, "a section's name needs a line to itself");
    }
    char key[LONGEST_KEY];
    normalize(key, line, split);
    const char *rest = line + split + 1;
    char *value = unquoted(rest + strspn(rest, " \t"));
    bool ok = read_pair(reader, reader->section, key, value);
    free(value);
    return ok;
}

static bool read_lines(Reader *reader, char *next)
{
    for (reader->line = 1; *next; reader->line++) {
        char *line = next + strspn(next, " \t"), *end = line + strcspn(line, "\r\n");
        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        if (!read_line(reader, line))
            return error_prefix(reader->error, "line %d", reader->line);
    }
    return true;
}

/* Editors leave byte order marks and no-break spaces, which nobody sees. */
static void blank_invisibles(char *text)
{
    static const char *const invisibles[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < COUNT_OF(invisibles); i++)
        for (char *found = text; (found = strstr(found, invisibles[i]));)
            memset(found, ' ', strlen(invisibles[i]));
}

bool rules_read(Rules *rules, Input *input, Error *error)
{
    char *text = memory_new(MOST_BYTES + 1, 1);
    int64_t length = input_decode_text(input, error) ? input_read(input, text, MOST_BYTES + 1, error) : -1;
    bool ok = length >= 0;
    if (ok && (length > MOST_BYTES || memchr(text, 0, length)))
        ok = error_set(error, "not a rules file: %s",
                       length > MOST_BYTES ? "it is larger than 1 MiB" : "it is not text");
    if (ok) {
        text[length] = '\0';
        blank_invisibles(text);
        Reader reader = {.rules = rules, .error = error};
        ok = read_lines(&reader, text);
        if (ok && rules->list.count == 0 && names_limit(&reader.seen) == 1 && !rules->allowed)
            ok = error_set(error, "it holds no rule");
        names_free(&reader.seen);
    }
    free(text);
    return ok;
}

bool rules_read_file(Rules *rules, const char *path, Error *error)
{
    ImportOptions options = import_default_options();
    rules->path = path;
    Input *input = input_open(path, &options, error);
    bool ok = input && rules_read(rules, input, error);
    input_close(input);
    return ok || error_prefix(error, "%s", path);
}

bool rule_matches(const Rule *rule, const char *table, const char *name)
{
    if (rule->kind == RULE_BUDGET || (rule->table && strcmp(rule->table, table) != 0))
        return false;
    char *lower = lower_copy(name, strlen(name));
    bool matches = text_matches(rule->pattern, lower);
    if (!matches && strcmp(table, "kernels") == 0) {
        size_t length;
        size_t start = name_of_function(lower, &length) - lower;
        lower[start + length] = '\0';
        matches = text_matches(rule->pattern, lower + start);
    }
    free(lower);
    return matches;
}
