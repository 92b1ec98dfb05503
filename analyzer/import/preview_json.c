/* Finds in the first events of Chrome-format JSON which process wrote them, and when. It gives up at the
 * first text that it does not understand. The importer is what repairs such text. */
#include "base/hash.h"
#include "import/json/cursor.h"
#include "import/json/number.h"
#include "import/preview.h"
#include "internal_step_names.h"
#include "model/recorded_time.h"

typedef struct {
    JsonValue phase, category, name, pid, start, duration, args;
} EventMembers;

static const char *find_in(const char *begin, const char *end, const char *text)
{
    return begin ? memmem(begin, end - begin, text, strlen(text)) : NULL;
}

/* Moves the cursor to the value of the first member that has this key, at any depth. The key is in quotes. */
static bool seek_member(JsonCursor *cursor, const char *key)
{
    for (const char *at = cursor->at; (at = find_in(at, cursor->end, key));) {
        at = json_after_space(at + strlen(key));
        if (*at == ':') {
            cursor->at = json_after_space(at + 1);
            return true;
        }
    }
    return false;
}

static JsonValue find_member(JsonCursor cursor, const char *key)
{
    JsonValue value = {0};
    return seek_member(&cursor, key) && json_read_value(&cursor, &value) == JSON_OK ? value : (JsonValue){0};
}

static int64_t whole_number(JsonValue value)
{
    int64_t number;
    bool is_number = value.begin && json_parse_number(value.begin, value.end, 0, &number) == value.end;
    return is_number && number >= 0 ? number : UNKNOWN;
}

static bool read_members(JsonCursor *cursor, EventMembers *event)
{
    const struct {
        const char *key;
        JsonValue *value;
    } wanted[] = {{"ph", &event->phase}, {"cat", &event->category}, {"name", &event->name},
                  {"pid", &event->pid},  {"ts", &event->start},     {"dur", &event->duration},
                  {"args", &event->args}};
    JsonValue key, value;
    JsonStatus status = *cursor->at == '{' ? json_open(cursor) : JSON_MALFORMED;
    for (bool first = true; status == JSON_OK; first = false) {
        if ((status = json_next_member(cursor, first, &key)) != JSON_OK ||
            json_read_value(cursor, &value) != JSON_OK)
            break;
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (json_equals(&key, wanted[i].key))
                *wanted[i].value = value;
    }
    return status == JSON_CLOSED;
}

static bool mentions(JsonValue value, const char *text)
{
    return find_in(value.begin, value.end, text) != NULL;
}

/* The pid of a device's event is the device's number, and the profiler's own events have made-up ones. */
static bool is_host_event(const EventMembers *event)
{
    static const char *const OTHER_CATEGORIES[] = {"gpu_", "ernel", "Mem", "cuda_sync", "overhead", "Trace"};
    for (size_t i = 0; i < COUNT_OF(OTHER_CATEGORIES); i++)
        if (mentions(event->category, OTHER_CATEGORIES[i]))
            return false;
    return !mentions(event->args, "\"device\"");
}

static void add_step(ProcessPreview *process, JsonValue name)
{
    char text[64] = "";
    if (name.begin && json_length(&name) < sizeof text)
        memcpy(text, name.begin, json_length(&name));
    int64_t number = kspan_is_step_name(text) ? kspan_step_number(text) : -1;
    if (number < 0)
        return;
    process->first_step = process->first_step == UNKNOWN ? number : value_min(process->first_step, number);
    process->last_step = value_max(process->last_step, number);
}

static bool read_time(JsonValue value, int64_t *time_ns)
{
    return value.begin && json_parse_time(value.begin, value.end, time_ns) && *time_ns > -TIME_LIMIT_NS / 2 &&
           *time_ns < TIME_LIMIT_NS / 2;
}

static void add_host_event(ProcessPreview *process, const EventMembers *event, JsonCursor cursor)
{
    int64_t start_ns, duration_ns;
    if (!read_time(event->start, &start_ns))
        return;
    if (!read_time(event->duration, &duration_ns) || duration_ns < 0)
        duration_ns = 0;
    process->time = range_spanning(process->time, (Range){start_ns, start_ns + duration_ns});
    if (process->pid == UNKNOWN)
        process->pid = whole_number(event->pid);
    add_step(process, event->name);
    cursor.at = event->args.begin;
    cursor.end = event->args.end;
    if (process->counter <= 0)
        process->counter = whole_number(find_member(cursor, "\"External id\""));
}

static void add_event(Preview *preview, const EventMembers *event, const JsonCursor *cursor)
{
    if (json_equals(&event->phase, "M") && json_equals(&event->name, "kernspan"))
        preview->kind = PREVIEW_EXPORT;
    if (preview->kind == PREVIEW_EXPORT ||
        !(json_equals(&event->phase, "X") || json_equals(&event->phase, "B")))
        return;
    preview->kind = PREVIEW_TRACE;
    if (is_host_event(event))
        add_host_event(&preview->process, event, *cursor);
}

static void read_events(JsonCursor cursor, Preview *preview)
{
    cursor.at += strspn(cursor.at, " \t\r\n\xef\xbb\xbf");
    if ((*cursor.at != '[' && !seek_member(&cursor, "\"traceEvents\"")) || *cursor.at != '[' ||
        json_open(&cursor) != JSON_OK)
        return;
    EventMembers event = {0};
    for (bool first = true; preview->kind != PREVIEW_EXPORT && json_next_element(&cursor, first) == JSON_OK &&
                            read_members(&cursor, &event);
         first = false) {
        add_event(preview, &event, &cursor);
        event = (EventMembers){0};
    }
}

static int64_t find_rank(JsonCursor cursor)
{
    return seek_member(&cursor, "\"distributedInfo\"") && *cursor.at == '{'
               ? whole_number(find_member(cursor, "\"rank\""))
               : UNKNOWN;
}

static void read_header(JsonCursor cursor, ProcessPreview *process)
{
    JsonValue host = find_member(cursor, "\"host_name\"");
    process->host = host.kind == JSON_STRING ? hash_bytes(host.begin, json_length(&host)) : 0;
    process->rank = find_rank(cursor);
    int64_t base_ns = value_max(whole_number(find_member(cursor, "\"baseTimeNanoseconds\"")), 0);
    process->time =
        (Range){value_add(process->time.start_ns, base_ns), value_add(process->time.end_ns, base_ns)};
}

bool preview_json(const char *text, size_t length, Preview *preview)
{
    ImportLimits limits = import_default_options().limits;
    JsonCursor cursor = {.at = text, .end = text + length, .guess_quotes = true, .limits = &limits};
    preview->process = preview_unknown().process;
    read_events(cursor, preview);
    read_header(cursor, &preview->process);
    bool may_be_trace = preview->kind == PREVIEW_TRACE || find_in(text, cursor.end, "\"schemaVersion\"") ||
                        find_in(text, cursor.end, "\"ph\"");
    return preview->kind == PREVIEW_EXPORT || !may_be_trace ||
           preview->process.time.start_ns <= preview->process.time.end_ns;
}

void preview_json_end(const char *text, size_t length, Preview *preview)
{
    ImportLimits limits = import_default_options().limits;
    preview->process.rank = find_rank((JsonCursor){.at = text, .end = text + length, .limits = &limits});
}
