/* Keeps what is needed later to decide about plain events: their arguments, the flows between them, and the
 * names of lanes. */
#include "import/chrome/lanes.h"

#include "import/json/event.h"

enum {
    PROCESS_NAME,
    PROCESS_LABEL
};

/* Kineto's arguments of a launch, a kernel and a copy, and those of the other producers. */
static const uint64_t KEPT_FIELDS = FIELD_RUN(CORRELATION, SHARED_BYTES) | FIELD_RUN(LABEL, XLA_SOURCE);

/* Interns a word of the batch in the texts of the document. */
static NameId kept_text(Builder *builder, const JsonEvent *event, Field field)
{
    WordCache *cached = &builder->slot->words.items[json_word(event, field)];
    if (cached->text == NO_NAME) {
        Word word = builder_word(builder, event, field);
        cached->text = names_intern(&builder->texts, word.text, word.length);
    }
    return cached->text;
}

/* TensorFlow 1 gives the name of a node as "name". Ascend's queue of operators has ids of its own, which are
 * not those of the device's work. */
static uint64_t fields_to_keep(const Builder *builder, const JsonEvent *event)
{
    uint64_t fields = event->present & KEPT_FIELDS;
    const char *category = fields ? builder_word(builder, event, FIELD_CATEGORY).text : "";
    if (*category && (strcmp(category, "enqueue") == 0 || strcmp(category, "dequeue") == 0))
        return 0;
    return *category == 'O' && strcmp(category, "Op") == 0 ? fields : fields & ~FIELD_BIT(LABEL);
}

void plain_events_keep(Builder *builder, const JsonEvent *event, uint32_t host_event)
{
    uint64_t fields = fields_to_keep(builder, event);
    if (!fields)
        return;
    *array_push(&builder->kept_arguments) = host_event;
    *array_push(&builder->kept_arguments) = (int64_t)fields;
    for (; fields; fields &= fields - 1) {
        Field field = __builtin_ctzll(fields);
        int64_t value =
            json_field_form(field) == AS_WORD ? kept_text(builder, event, field) : event->values[field];
        *array_push(&builder->kept_arguments) = value;
    }
}

void plain_events_arguments(const Builder *builder, const PlainEvent *event, JsonEvent *arguments)
{
    arguments->present = 0;
    if (!event->arguments)
        return;
    const int64_t *record = &builder->kept_arguments.items[event->arguments - 1],
                  *value = record + RECORD_VALUES;
    arguments->present = (uint64_t)record[RECORD_FIELDS];
    for (uint64_t fields = arguments->present; fields; fields &= fields - 1)
        arguments->values[__builtin_ctzll(fields)] = *value++;
}

/* TensorFlow 1 has no ids, but an operator and its kernels both state the name of their node. */
static uint32_t correlation_in(const JsonEvent *arguments)
{
    if (json_has(arguments, FIELD_LABEL))
        return json_word(arguments, FIELD_LABEL);
    return correlation_of(arguments,
                          json_has(arguments, FIELD_CORRELATION) ? FIELD_CORRELATION : FIELD_LAUNCH_ID);
}

PlainEvent *plain_events_open(Builder *builder)
{
    Trace *trace = builder->trace;
    PlainEvent *events = memory_new(trace->host.count, sizeof *events);
    for (size_t i = 0; i < trace->host.count; i++)
        events[i] = (PlainEvent){.category = take_plain_category(&trace->host.items[i])};
    const int64_t *kept = builder->kept_arguments.items;
    for (size_t at = 0; at < builder->kept_arguments.count; at += record_length(kept + at)) {
        JsonEvent arguments;
        events[kept[at + RECORD_EVENT]].arguments = at + 1;
        plain_events_arguments(builder, &events[kept[at + RECORD_EVENT]], &arguments);
        trace->host.items[kept[at + RECORD_EVENT]].correlation = correlation_in(&arguments);
    }
    return events;
}

void plain_events_name_lane(Builder *builder, const JsonEvent *event, int64_t pid, int64_t tid)
{
    const char *what = builder_word(builder, event, FIELD_NAME).text;
    uint32_t *name =
        strcmp(what, "thread_name") == 0      ? id_map_at(&builder->thread_names, pid, tid)
        : strcmp(what, "process_name") == 0   ? id_map_at(&builder->process_names, pid, PROCESS_NAME)
        : strcmp(what, "process_labels") == 0 ? id_map_at(&builder->process_names, pid, PROCESS_LABEL)
                                              : NULL;
    if (!name)
        return;
    *name = kept_text(builder, event, FIELD_LABEL);
    pids_index(&builder->named_processes, pid);
}

const char *builder_identity_text(const Builder *builder, int64_t identity)
{
    bool is_text = identity <= -2 && identity > -2 - (int64_t)names_limit(&builder->identities);
    return is_text ? names_text(&builder->identities, (NameId)(-2 - identity)) : "";
}

static const char *text_or(const Builder *builder, uint32_t text, const char *otherwise)
{
    return text == NONE ? otherwise : names_text(&builder->texts, text);
}

const char *builder_process_name(const Builder *builder, int64_t pid)
{
    return text_or(builder, id_map_get(&builder->process_names, pid, PROCESS_NAME),
                   builder_identity_text(builder, pid));
}

const char *builder_process_label(const Builder *builder, int64_t pid)
{
    return text_or(builder, id_map_get(&builder->process_names, pid, PROCESS_LABEL), "");
}

const char *builder_thread_name(const Builder *builder, const Thread *thread)
{
    int64_t pid = builder->processes.pids.items[thread->process];
    return text_or(builder, id_map_get(&builder->thread_names, pid, thread->id),
                   builder_identity_text(builder, thread->id));
}

/* A pid that is a string states the label of a merge, which every process of the rank has. A name may also
 * state the rank, and then it gives the number. */
RankLabel builder_rank_label(const Builder *builder, int64_t pid)
{
    const char *texts[] = {builder_identity_text(builder, pid), builder_process_label(builder, pid),
                           builder_process_name(builder, pid)};
    RankLabel found = {UNKNOWN, UNKNOWN, false};
    for (size_t i = 0; i < COUNT_OF(texts) && !found.is_explicit; i++) {
        RankLabel label = rank_label_of(texts[i]);
        if (found.key == UNKNOWN)
            found = label;
        else if (label.is_explicit)
            found = (RankLabel){found.key, label.number, true};
    }
    return found;
}
