/* Reads events and their stats. Both refer by id to metadata, which may stand anywhere in their plane. */
#include "import/xla/xplane.h"

enum {
    PS_PER_NS = 1000
};

static void table_add(XplaneMetadata *metadata, XplaneTable *table, Wire entry)
{
    XplaneFile *file = metadata->file;
    if (++file->metadata_entries > file->limits->events)
        xplane_refuse_size(file, entry.at, LIMIT_EVENTS);
    uint64_t id = xplane_find(file, entry, XENTRY_KEY, "the metadata").number;
    uint32_t *index = id_table_at(&table->indexes, id);
    if (*index == NONE) {
        *index = table->entries.count;
        array_resize(&table->entries, table->entries.count + 1);
    }
    table->entries.items[*index] = (XplaneEntry){
        .message = xplane_find(file, entry, XENTRY_VALUE, "the metadata").bytes, .converted = NONE};
}

static inline XplaneEntry *table_find(const XplaneTable *table, uint64_t id)
{
    uint32_t index = id_table_get(&table->indexes, id);
    return index == NONE ? NULL : &table->entries.items[index];
}

static void table_free(XplaneTable *table)
{
    array_free(&table->entries);
    id_table_free(&table->indexes);
}

void xplane_metadata_read(XplaneMetadata *metadata, Wire plane)
{
    /* With this bound, the tables are never larger than the plane. */
    metadata->of_events.indexes.most_near = metadata->of_stats.indexes.most_near = wire_length(plane) / 8;
    for (WireField field; !metadata->file->failed && wire_next(&plane, &field);)
        if (field.tag == XPLANE_EVENT_METADATA)
            table_add(metadata, &metadata->of_events, field.bytes);
        else if (field.tag == XPLANE_STAT_METADATA)
            table_add(metadata, &metadata->of_stats, field.bytes);
}

void xplane_metadata_free(XplaneMetadata *metadata)
{
    table_free(&metadata->of_events);
    table_free(&metadata->of_stats);
    array_free(&metadata->events);
}

static XlaWord word_of(XplaneMetadata *metadata, Wire bytes)
{
    const char *text = xplane_text(metadata->file, bytes);
    return xla_word(metadata->host->builder, text, strlen(text));
}

static Wire name_of(XplaneMetadata *metadata, const XplaneEntry *entry)
{
    return xplane_find(metadata->file, entry->message, XMETADATA_NAME, "the metadata").bytes;
}

/* A stat's text is usually a reference to the name of another stat's metadata. */
static inline XlaWord stat_word(XplaneMetadata *metadata, uint64_t id)
{
    XplaneEntry *entry = table_find(&metadata->of_stats, id);
    if (entry && entry->converted == NONE)
        entry->converted = word_of(metadata, name_of(metadata, entry));
    return entry ? entry->converted : NO_NAME;
}

XlaWord xplane_stat_word(XplaneMetadata *metadata, uint64_t id)
{
    return stat_word(metadata, id);
}

static inline XlaStat stat_kind(XplaneMetadata *metadata, uint64_t id)
{
    XplaneEntry *entry = table_find(&metadata->of_stats, id);
    if (entry && !entry->stat)
        entry->stat = xla_stat_named(xplane_text(metadata->file, name_of(metadata, entry))) + 1;
    return entry ? entry->stat - 1 : XLA_STAT_UNUSED;
}

XplaneStat xplane_stat(XplaneFile *file, Wire message)
{
    XplaneStat stat = {0};
    for (WireField field; wire_next(&message, &field);)
        if (field.tag == XSTAT_METADATA_ID)
            stat.id = field.number;
        else if (field.tag == XSTAT_REFERENCE || field.tag == XSTAT_SIGNED || field.tag == XSTAT_UNSIGNED ||
                 field.tag == XSTAT_TEXT)
            stat.value = field;
    xplane_expect_end(file, message, "a stat");
    return stat;
}

XlaWord xplane_value_word(XplaneMetadata *metadata, const WireField *value)
{
    return value->tag == XSTAT_REFERENCE ? xplane_stat_word(metadata, value->number)
           : value->tag == XSTAT_TEXT    ? word_of(metadata, value->bytes)
                                         : NO_NAME;
}

WIRE_INLINE void set_stat(XplaneMetadata *metadata, XlaEvent *event, XlaStat kind, const WireField *value)
{
    if (value->tag == XSTAT_SIGNED || value->tag == XSTAT_UNSIGNED)
        xla_set_number(event, kind, (int64_t)value->number);
    else if (value->tag)
        xla_set_word(metadata->host->builder, event, kind, xplane_value_word(metadata, value));
}

static void read_any_stat(XplaneMetadata *metadata, Wire message, XlaEvent *event)
{
    XplaneStat stat = xplane_stat(metadata->file, message);
    XlaStat kind = stat_kind(metadata, stat.id);
    if (kind != XLA_STAT_UNUSED)
        set_stat(metadata, event, kind, &stat.value);
}

/* Stats are most of a file, and most are of no use. XLA writes a stat's id first, so the rest can be skipped.
 */
WIRE_INLINE void read_stat(XplaneMetadata *metadata, Wire message, XlaEvent *event)
{
    Wire rest = message;
    uint64_t id, number;
    if (!wire_take_number(&rest, XSTAT_METADATA_ID, &id))
        return read_any_stat(metadata, message, event);
    XlaStat kind = stat_kind(metadata, id);
    if (kind == XLA_STAT_UNUSED)
        return;
    bool is_text = kind < XLA_FIRST_NUMBER_STAT;
    bool is_usual = is_text ? wire_take_number(&rest, XSTAT_REFERENCE, &number)
                            : wire_take_number(&rest, XSTAT_UNSIGNED, &number) ||
                                  wire_take_number(&rest, XSTAT_SIGNED, &number);
    if (is_usual && rest.at == rest.end)
        xla_set_stat(event, kind, is_text ? stat_word(metadata, number) : (int64_t)number);
    else
        read_any_stat(metadata, message, event);
}

static XlaEvent convert_metadata(XplaneMetadata *metadata, const XplaneEntry *entry)
{
    XlaEvent event = {.name = word_of(metadata, name_of(metadata, entry))};
    Wire message = entry->message;
    for (WireField field; wire_next(&message, &field);)
        if (field.tag == XMETADATA_STAT)
            read_any_stat(metadata, field.bytes, &event);
    Wire shown = xplane_find(metadata->file, entry->message, XMETADATA_DISPLAY_NAME, "the metadata").bytes;
    if (shown.at != shown.end) {
        xla_set_word(metadata->host->builder, &event, XLA_STAT_LONG_NAME, event.name);
        event.name = word_of(metadata, shown);
    }
    return event;
}

/* Gives an event the name of its metadata, and those of the metadata's stats that it does not have itself. */
static inline void inherit(XplaneMetadata *metadata, uint64_t id, XlaEvent *event)
{
    XplaneEntry *entry = table_find(&metadata->of_events, id);
    if (!entry)
        return;
    if (entry->converted == NONE) {
        entry->converted = metadata->events.count;
        XlaEvent converted = convert_metadata(metadata, entry);
        *array_push(&metadata->events) = converted;
    }
    const XlaEvent *common = &metadata->events.items[entry->converted];
    event->name = common->name;
    for (unsigned missing = common->present & ~event->present; missing; missing &= missing - 1)
        event->stats[__builtin_ctz(missing)] = common->stats[__builtin_ctz(missing)];
    event->present |= common->present;
}

/* Both ends are rounded to the nearest nanosecond in the same way, so that nested events stay nested. */
static inline int64_t time_at(int64_t start_ns, int64_t offset_ps)
{
    int64_t rounded_ps = value_add(offset_ps, PS_PER_NS / 2);
    return value_add(start_ns, rounded_ps / PS_PER_NS - (rounded_ps % PS_PER_NS < 0));
}

static inline void set_times(XlaEvent *event, int64_t start_ns, int64_t offset_ps, int64_t duration_ps)
{
    bool is_timed = offset_ps != UNKNOWN && duration_ps >= 0;
    event->start_ns = is_timed ? time_at(start_ns, offset_ps) : UNKNOWN;
    event->end_ns = is_timed ? time_at(start_ns, value_add(offset_ps, duration_ps)) : UNKNOWN;
}

/* An event that gives a number of occurrences is a sum of several, and has no start. */
WIRE_INLINE void read_event(XplaneMetadata *metadata, Wire message, XlaEvent *event, int64_t start_ns)
{
    uint64_t id = 0, offset_ps = 0, duration_ps = 0;
    /* XLA writes the fields in this order. The last loop reads any other order. */
    wire_take_number(&message, XEVENT_METADATA_ID, &id);
    wire_take_number(&message, XEVENT_OFFSET_PS, &offset_ps);
    wire_take_number(&message, XEVENT_DURATION_PS, &duration_ps);
    for (Wire stat; wire_take_bytes(&message, XEVENT_STAT, &stat);)
        read_stat(metadata, stat, event);
    for (WireField field; wire_next(&message, &field);)
        if (field.tag == XEVENT_STAT)
            read_any_stat(metadata, field.bytes, event);
        else if (field.tag == XEVENT_METADATA_ID)
            id = field.number;
        else if (field.tag == XEVENT_OFFSET_PS || field.tag == XEVENT_OCCURRENCES)
            offset_ps = field.tag == XEVENT_OFFSET_PS ? field.number : (uint64_t)UNKNOWN;
        else if (field.tag == XEVENT_DURATION_PS)
            duration_ps = field.number;
    xplane_expect_end(metadata->file, message, "an event");
    inherit(metadata, id, event);
    set_times(event, start_ns, (int64_t)offset_ps, (int64_t)duration_ps);
}

void xplane_read_events(XplaneMetadata *metadata, Wire line, XlaLine *target, int64_t start_ns)
{
    XplaneFile *file = metadata->file;
    XlaEvent event = {0};
    for (WireField field; !file->failed && wire_next(&line, &field);) {
        memory_read_ahead(line.at);
        if (field.tag != XLINE_EVENT)
            continue;
        if (++file->events > file->limits->events)
            xplane_refuse_size(file, field.bytes.at, LIMIT_EVENTS);
        event.name = event.present = 0;
        read_event(metadata, field.bytes, &event, start_ns);
        xla_add_event(metadata->host->builder, target, &event);
    }
}
