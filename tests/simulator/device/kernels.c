#include "device/kernels.h"

#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/settings.h"

#define MAX_VALUES 64

struct Rule {
    char *pattern;
    int64_t values[MAX_VALUES];
    bool per_block[MAX_VALUES];
    size_t count;
    Rule *next;
};

typedef struct {
    const void *address;
    Kernel *kernel;
} Alias;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name, *by_address;
static Rule *duration_rules, *register_rules;
static unsigned script_version;

static int64_t parse_count(const char **text)
{
    return strtol(*text, (char **)text, 10);
}

/* Parses rules of the form PATTERN=VALUE[/block][:VALUE...][,...] and appends them to `list`. */
static void append_rules(Rule **list, const char *text, int64_t (*parse_value)(const char **))
{
    while (*list)
        list = &(*list)->next;
    while (text && *text) {
        int length = (int)strcspn(text, "=,");
        Rule *rule = *list = sim_new(sizeof *rule);
        if (text[length] != '=' || asprintf(&rule->pattern, "*%.*s*", length, text) < 0)
            sim_misuse("'%s' is not a rule; expected one such as matmul=250us", text);
        text += length;
        do {
            text++;
            rule->values[rule->count] = parse_value(&text);
            rule->per_block[rule->count] = strncmp(text, "/block", strlen("/block")) == 0;
            text += rule->per_block[rule->count] ? strlen("/block") : 0;
        } while (++rule->count < MAX_VALUES && *text == ':');
        if (*text && *text++ != ',')
            sim_misuse("the rule for %s is followed by the unexpected text '%s'", rule->pattern, text - 1);
        list = &rule->next;
    }
}

static void read_rules_once(void)
{
    if (script_version)
        return;
    script_version = 1;
    append_rules(&duration_rules, getenv("SIM_KERNELS"), sim_parse_ns);
    append_rules(&register_rules, getenv("SIM_REGISTERS"), parse_count);
}

static const Rule *first_match(const Rule *rule, const char *name)
{
    while (rule && fnmatch(rule->pattern, name, 0) != 0)
        rule = rule->next;
    return rule;
}

void sim_script(const char *rules)
{
    pthread_mutex_lock(&lock);
    read_rules_once();
    append_rules(&duration_rules, rules, sim_parse_ns);
    script_version++;
    pthread_mutex_unlock(&lock);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const Kernel *)left)->name, ((const Kernel *)right)->name);
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Alias *)left)->address, b = (uintptr_t)((const Alias *)right)->address;
    return (a > b) - (a < b);
}

static void add_alias(const void *address, Kernel *kernel)
{
    Alias *alias = sim_new(sizeof *alias);
    alias->address = address;
    Alias *kept = *(Alias **)tsearch(alias, &by_address, compare_addresses);
    kept->kernel = kernel;
    if (kept != alias)
        free(alias);
}

/* Registers and shared memory vary with the name, so that a test notices if two kernels are mixed up. */
static Kernel *add_kernel(const char *name)
{
    read_rules_once();
    const Rule *registers = first_match(register_rules, name);
    int length = (int)strlen(name);
    Kernel *kernel = sim_new(sizeof *kernel);
    kernel->name = strdup(name);
    kernel->registers = registers ? (int)registers->values[0] : 16 + length % 7 * 8;
    kernel->static_shared_bytes = length % 3 * 1024;
    (void)tsearch(kernel, &by_name, compare_names);
    add_alias(kernel, kernel);
    return kernel;
}

Kernel *sim_kernel_named(const char *name)
{
    pthread_mutex_lock(&lock);
    Kernel **found = tfind(&(Kernel){.name = name}, &by_name, compare_names);
    Kernel *kernel = found ? *found : add_kernel(name);
    pthread_mutex_unlock(&lock);
    return kernel;
}

void sim_kernel_register(const void *host_function, const char *name)
{
    Kernel *kernel = sim_kernel_named(name);
    pthread_mutex_lock(&lock);
    add_alias(host_function, kernel);
    pthread_mutex_unlock(&lock);
}

Kernel *sim_kernel_find(const void *function)
{
    pthread_mutex_lock(&lock);
    Alias **found = tfind(&(Alias){.address = function}, &by_address, compare_addresses);
    Kernel *kernel = found ? (*found)->kernel : NULL;
    pthread_mutex_unlock(&lock);
    return kernel;
}

Kernel *sim_kernel_of_handle(const void *handle)
{
    Kernel *kernel = sim_kernel_find(handle);
    return kernel == handle ? kernel : NULL;
}

const char *sim_kernel_name(const void *function)
{
    const Kernel *kernel = sim_kernel_find(function);
    return kernel ? kernel->name : NULL;
}

int64_t sim_kernel_duration_ns(Kernel *kernel, uint64_t blocks, int64_t default_ns)
{
    static uint64_t draws;
    pthread_mutex_lock(&lock);
    if (kernel->script_version != script_version) {
        kernel->rule = first_match(duration_rules, kernel->name);
        kernel->script_version = script_version;
    }
    int64_t duration_ns = default_ns;
    if (kernel->rule) {
        size_t turn = kernel->launches % kernel->rule->count;
        duration_ns = kernel->rule->values[turn] * (kernel->rule->per_block[turn] ? (int64_t)blocks : 1);
    }
    kernel->launches++;
    uint64_t draw = draws++;
    pthread_mutex_unlock(&lock);

    double noise = sim_settings()->noise;
    if (noise > 0)
        duration_ns +=
            (int64_t)((double)duration_ns * noise * ((double)(sim_random(draw) >> 11) / 0x1p52 - 1));
    return duration_ns;
}
