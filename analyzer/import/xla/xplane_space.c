/* Reads a whole xplane.pb, and makes a trace for each host in it.
 *
 * A plane does not name its host. But one host never has two planes with the same name, so the second
 * "/device:GPU:0" belongs to the second host. Files that were joined with `cat` are read in this way too. */
#include "base/text.h"
#include "import/xla/builder.h"
#include "import/xla/xplane.h"

#include <stdlib.h>

enum {
    MOST_HOSTS = 1 << 12,
    MOST_PLANES = 1 << 18,
    MOST_NOTES = 8,
    MOST_NOTE_BYTES = 400
};

typedef struct {
    Wire message;
    XlaPlane kind;
    uint32_t occurrence; /* how many earlier planes have its name */
} Plane;

typedef struct {
    XplaneFile file;
    ARRAY(Plane) planes;
    IdMap occurrences;
    Names plane_names;
    size_t hostnames;
    ARRAY(XplaneHost) hosts;
    const uint8_t *cut; /* the start of the field in which the file ends, or NULL */
} Space;

static void list_plane(Space *space, Wire message)
{
    XplaneFile *file = &space->file;
    const char *name = xplane_text(file, xplane_find(file, message, XPLANE_NAME, "a plane").bytes);
    Plane plane = {.message = message, .kind = xla_plane(name)};
    if (plane.kind.kind == XLA_PLANE_OTHER && strcmp(name, XPLANE_ENVIRONMENT) != 0)
        return;
    uint32_t *latest = id_map_at(&space->occurrences, names_add(&space->plane_names, name), 0);
    plane.occurrence = *latest = *latest == NONE ? 0 : *latest + 1;
    *array_push(&space->planes) = plane;
    if (!file->failed && (plane.occurrence >= MOST_HOSTS || space->planes.count > MOST_PLANES))
        file->failed = !error_set(file->error, "byte %zu: it holds more than %d hosts or %d planes",
                                  (size_t)(message.at - file->bytes.at), MOST_HOSTS, MOST_PLANES);
}

static void list_planes(Space *space)
{
    Wire rest = space->file.bytes;
    WireField field;
    while (!space->file.failed && wire_next(&rest, &field)) {
        space->hostnames += field.tag == XSPACE_HOSTNAME;
        if (field.tag == XSPACE_PLANE)
            list_plane(space, field.bytes);
    }
    Wire last = rest;
    if (rest.at != rest.end && wire_field(&last, &field) == WIRE_ENDS_EARLY)
        space->cut = rest.at;
    else
        xplane_expect_end(&space->file, rest, "the profile");
}

static XplaneHost *host_of(Space *space, const Plane *plane)
{
    size_t index = space->hostnames == 1 && !space->cut ? 0 : plane->occurrence;
    while (space->hosts.count <= index) {
        Trace *trace = trace_new();
        *array_push(&space->hosts) = (XplaneHost){.trace = trace, .builder = xla_builder_new(trace)};
    }
    return &space->hosts.items[index];
}

/* The plane of the environment is read first, because it says when the recording started. */
static void read_planes(Space *space)
{
    for (int pass = 0; pass < 2; pass++)
        ARRAY_FOR_EACH (plane, &space->planes)
            if (!space->file.failed && (plane->kind.kind != XLA_PLANE_OTHER) == pass)
                xplane_read_plane(&space->file, host_of(space, plane), plane->kind, plane->message);
    ARRAY_FOR_EACH (host, &space->hosts)
        xla_builder_finish(host->builder);
}

/* The warning has a clause such as "120 events dropped because ..." for each cause. */
static int64_t dropped_events_in(const char *warning)
{
    int64_t total = 0;
    for (const char *at = warning; *at;) {
        int64_t number = xla_next_number(&at);
        if (number > 0 && text_starts_with(at, " events dropped"))
            total = value_add(total, number);
        at += number < 0 && *at;
    }
    return total;
}

static void add_warning(Trace *trace, const char *warning)
{
    int64_t *dropped = &trace->health[HEALTH_DROPPED_EVENTS];
    *dropped = value_add(*dropped, dropped_events_in(warning));
    int length = xla_length_up_to(warning, MOST_NOTE_BYTES);
    char *note =
        memory_format("XLA's profiler reported: %.*s%s", length, warning, warning[length] ? "..." : "");
    if (trace->run.notes.count < MOST_NOTES)
        trace_add_note(trace, note);
    free(note);
}

/* Problems of the file as a whole are counted in its last trace. */
static void count_problems(Space *space, Trace *trace)
{
    XplaneFile *file = &space->file;
    if (space->cut) {
        char *note = memory_format("The file is cut short, and the planes from byte %zu on are left out.",
                                   (size_t)(space->cut - file->bytes.at));
        trace_add_note(trace, note);
        free(note);
        trace->health[HEALTH_TRUNCATED_FILES] = 1;
    }
    Wire rest = file->bytes;
    for (WireField field; wire_next(&rest, &field);)
        if (field.tag == XSPACE_ERROR || field.tag == XSPACE_WARNING)
            add_warning(trace, xplane_text(file, field.bytes));
    trace->health[HEALTH_REPAIRED_STRINGS] += file->repaired_strings;
}

/* A plane's names come after its events, so nothing in a plane that is cut can be used. That is a failure,
 * because a folder would skip the rank in silence if it were NOT_A_TRACE. */
static ImportResult check_result(const Space *space, bool ends_early)
{
    const XplaneFile *file = &space->file;
    if (file->failed)
        return IMPORT_FAILED;
    if (space->hosts.count > 0 && (file->events > 0 || !ends_early))
        return IMPORTED;
    if (ends_early)
        error_set(file->error, "byte %zu: the file is cut short, and no whole plane before that has events",
                  wire_length(file->bytes));
    else
        error_set(file->error, "not a trace: it has no plane of a host or a device");
    return IMPORT_FAILED;
}

ImportResult xplane_read_space(XplaneFile file, bool was_cut, TraceList *traces)
{
    Space space = {.file = file};
    list_planes(&space);
    read_planes(&space);
    if (space.hosts.count > 0)
        count_problems(&space, space.hosts.items[space.hosts.count - 1].trace);
    ImportResult result = check_result(&space, was_cut || space.cut);
    ARRAY_FOR_EACH (host, &space.hosts)
        if (result == IMPORTED)
            *array_push(traces) = host->trace;
        else
            trace_free(host->trace);
    array_free(&space.hosts);
    array_free(&space.planes);
    array_free(&space.file.text);
    id_map_free(&space.occurrences);
    names_free(&space.plane_names);
    return result;
}
