#include "import/pickle/flight.h"

#include "base/text.h"
#include "import/file_names.h"
#include "import/limits.h"
#include "import/pickle/frames.h"
#include "model/element_types.h"
#include "model/rank_lists.h"

#include <stdlib.h>

enum {
    LEAST_TIMEOUT_NS = 1000000000
};

typedef struct {
    int64_t id; /* the rank's own number for it, which is the key of pg_status; or UNKNOWN */
    GroupRanks ranks;
    bool has_later_finish; /* while the entries are read backwards */
} DumpedGroup;

typedef struct {
    Pickle *pickle;
    Trace *trace;
    PickledStacks stacks;
    IdMap group_by_name;
    ARRAY(DumpedGroup) groups; /* parallel to the record's */
    bool is_gloo;
} FlightReader;

static int64_t integer_in(const FlightReader *reader, PickleValue dict, const char *key)
{
    return pickle_integer(reader->pickle, pickle_member(reader->pickle, dict, key));
}

static PickleItems list_in(const FlightReader *reader, PickleValue dict, const char *key)
{
    return pickle_list(reader->pickle, pickle_member(reader->pickle, dict, key));
}

static uint32_t group_named(FlightReader *reader, PickleValue name, PickleValue description)
{
    Trace *trace = reader->trace;
    uint32_t *known = id_map_at(&reader->group_by_name, name, 0);
    if (*known == NONE) {
        *known = reader->groups.count;
        *array_push(&reader->groups) = (DumpedGroup){.id = UNKNOWN};
        *array_push(&trace->flight.groups) =
            (FlightGroup){pickle_name(reader->pickle, name, &trace->names),
                          pickle_name(reader->pickle, description, &trace->names),
                          NO_NAME,
                          UNKNOWN,
                          UNKNOWN,
                          false};
    }
    return *known;
}

/* Many groups may refer to one long list of ranks, so their total length is limited. */
static void read_groups(FlightReader *reader)
{
    Pickle *pickle = reader->pickle;
    PickleItems config = pickle_items(pickle, pickle_member(pickle, pickle->root, "pg_config"), PICKLE_DICT);
    int64_t room = pickle->bytes * 64;
    for (size_t i = 0; i < config.count && room > 0; i += 2) {
        uint32_t index =
            group_named(reader, config.items[i], pickle_member(pickle, config.items[i + 1], "desc"));
        PickleValue members = pickle_member(pickle, config.items[i + 1], "ranks");
        GroupRanks *ranks = &reader->groups.items[index].ranks;
        room -= (int64_t)strlen(pickle_text(pickle, members));
        array_free(ranks);
        *ranks = group_ranks_parse(pickle_text(pickle, members));
        if (ranks->count > 0)
            reader->trace->flight.groups.items[index].members =
                pickle_name(pickle, members, &reader->trace->names);
        ARRAY_FOR_EACH (rank, ranks)
            reader->trace->world_size = value_max(reader->trace->world_size, *rank + 1);
    }
}

static int64_t tensor_bytes(const FlightReader *reader, PickleItems sizes, PickleItems types)
{
    const Pickle *pickle = reader->pickle;
    int64_t total = sizes.count > 0 && sizes.count == types.count ? 0 : UNKNOWN;
    for (size_t i = 0; i < sizes.count && total != UNKNOWN; i++) {
        PickleItems shape = pickle_list(pickle, sizes.items[i]);
        int64_t bytes =
            value_if_positive(element_type_bytes[element_type_at(pickle_text(pickle, types.items[i]))]);
        for (size_t j = 0; j < shape.count; j++)
            bytes = value_scaled(bytes, pickle_integer(pickle, shape.items[j]));
        total = bytes == UNKNOWN ? UNKNOWN : value_add(total, bytes);
    }
    return total;
}

/* "nccl:send 0->1" and "nccl:recv 3<-0" end with the peer's rank in the group. */
static int64_t peer_in(const char *name, const DumpedGroup *group)
{
    const char *arrow = strstr(name, "->") ?: strstr(name, "<-");
    char *end = NULL;
    int64_t rank = arrow ? strtoll(arrow + strlen("->"), &end, 10) : -1;
    if (rank < 0 || rank >= INT32_MAX || end == arrow + strlen("->"))
        return UNKNOWN;
    return group->ranks.count == 0             ? rank
           : (size_t)rank < group->ranks.count ? group->ranks.items[rank]
                                               : UNKNOWN;
}

/* `last_ns` is when the rank made its last entry.
 *
 * - Gloo retires an entry when it ends, also by a timeout. Older versions never change its state.
 * - NCCL's entries that are retired but not completed have timed out, and their work still waits.
 * - The entries of a batch stay "scheduled". One more entry, "coalesced", has the state of them all. */
static FlightState state_of(FlightReader *reader, PickleValue entry, const DumpedGroup *group,
                            int64_t last_ns)
{
    const char *state = pickle_text(reader->pickle, pickle_member(reader->pickle, entry, "state"));
    bool is_retired = pickle_member(reader->pickle, entry, "retired") == PICKLE_TRUE;
    if (!text_equal(state, "completed") && !(reader->is_gloo ? is_retired : group->has_later_finish))
        return text_equal(state, "started") ? FLIGHT_STARTED : FLIGHT_QUEUED;
    int64_t made_ns = integer_in(reader, entry, "time_created_ns");
    int64_t end_ns = integer_in(reader, entry, "time_discovered_completed_ns");
    bool is_long = made_ns > 0 && end_ns > made_ns && end_ns - made_ns >= LEAST_TIMEOUT_NS;
    return reader->is_gloo && is_long && last_ns < end_ns ? FLIGHT_TIMED_OUT : FLIGHT_FINISHED;
}

static void count_progress(FlightGroup *group, const FlightEntry *entry, int64_t sequence)
{
    if (sequence < 0)
        return;
    group->entered = value_max(group->entered, sequence);
    group->finished = group->finished == UNKNOWN ? sequence : group->finished;
    if (entry->sequence != UNKNOWN && entry->state != FLIGHT_FINISHED)
        group->finished = value_min(group->finished, sequence - 1);
}

static void read_entry(FlightReader *reader, PickleValue dict, int64_t last_ns)
{
    Pickle *pickle = reader->pickle;
    Trace *trace = reader->trace;
    const char *name = pickle_text(pickle, pickle_member(pickle, dict, "profiling_name"));
    PickleItems names = list_in(reader, dict, "process_group");
    int64_t sequence =
        value_max(integer_in(reader, dict, "collective_seq_id"), integer_in(reader, dict, "seq_id"));
    if (names.count < 2) {
        trace->health[HEALTH_SKIPPED_EVENTS]++;
        return;
    }
    reader->is_gloo = text_starts_with(name, "gloo:");
    FlightEntry entry = {.group = group_named(reader, names.items[0], names.items[1]),
                         .operation = operation_of(name)};
    DumpedGroup *group = &reader->groups.items[entry.group];
    bool is_message = operation_is_point_to_point(entry.operation);
    bool is_batch = !is_message && pickle_member(pickle, dict, "is_p2p") == PICKLE_TRUE;
    trace->flight.groups.items[entry.group].is_on_host = reader->is_gloo;
    group->id = integer_in(reader, dict, "pg_id");
    entry.state = state_of(reader, dict, group, last_ns);
    entry.sequence = is_message || is_batch || sequence < 0 ? UNKNOWN : sequence;
    entry.peer = is_message ? peer_in(name, group) : UNKNOWN;
    entry.bytes = entry.operation == OPERATION_RECV
                      ? tensor_bytes(reader, list_in(reader, dict, "output_sizes"),
                                     list_in(reader, dict, "output_dtypes"))
                      : tensor_bytes(reader, list_in(reader, dict, "input_sizes"),
                                     list_in(reader, dict, "input_dtypes"));
    uint32_t call_site = pickled_stack_of(&reader->stacks, pickle_member(pickle, dict, "frames"))->call_site;
    entry.source = trace_source_of_frame(trace, stack_tables_user_frame(&trace->stacks, call_site));
    group->has_later_finish |= entry.state == FLIGHT_FINISHED && !is_message;
    count_progress(&trace->flight.groups.items[entry.group], &entry, sequence);
    if (!is_batch)
        *array_push(&trace->flight.entries) = entry;
}

static void read_entries(FlightReader *reader, PickleItems entries)
{
    for (size_t i = entries.count; i-- > 0;)
        read_entry(reader, entries.items[i],
                   integer_in(reader, entries.items[entries.count - 1], "time_created_ns"));
    FlightEntry *read = reader->trace->flight.entries.items;
    for (size_t low = 0, high = reader->trace->flight.entries.count; low + 1 < high; low++, high--) {
        FlightEntry moved = read[low];
        read[low] = read[high - 1];
        read[high - 1] = moved;
    }
}

typedef struct {
    int64_t number; /* first, for value_order() */
    uint32_t index;
} NumberedItem;

static int64_t number_in(const char *text)
{
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return *text && !*end ? number : UNKNOWN;
}

/* A dump may hold only the unfinished entries. The progress in the other groups is then in pg_status, under
 * ids that only entries link to names. But ids and names both count the groups in the order of their making,
 * so if there are equally many, they pair up in order. */
static void read_status(FlightReader *reader)
{
    Pickle *pickle = reader->pickle;
    FlightGroup *groups = reader->trace->flight.groups.items;
    PickleItems status = pickle_items(pickle, pickle_member(pickle, pickle->root, "pg_status"), PICKLE_DICT);
    size_t count = reader->groups.count;
    if (count == 0 || status.count != 2 * count || reader->is_gloo)
        return;
    NumberedItem *names = memory_new(2 * count, sizeof *names), *ids = names + count;
    for (size_t i = 0; i < count; i++) {
        names[i] = (NumberedItem){number_in(names_text(&reader->trace->names, groups[i].name)), i};
        ids[i] = (NumberedItem){number_in(pickle_text(pickle, status.items[2 * i])), i};
    }
    qsort(names, count, sizeof *names, value_order);
    qsort(ids, count, sizeof *ids, value_order);
    bool is_consistent = names[0].number != UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        int64_t id = reader->groups.items[names[i].index].id;
        is_consistent &= id == UNKNOWN || id == ids[i].number;
    }
    for (size_t i = 0; i < count && is_consistent; i++) {
        FlightGroup *group = &groups[names[i].index];
        if (group->entered == UNKNOWN)
            group->finished = value_if_positive(
                integer_in(reader, status.items[2 * ids[i].index + 1], "last_completed_collective"));
    }
    free(names);
}

static bool is_in_every_group(const FlightReader *reader, int64_t rank)
{
    ARRAY_FOR_EACH (group, &reader->groups) {
        bool is_member = group->ranks.count == 0;
        ARRAY_FOR_EACH (member, &group->ranks)
            is_member |= *member == rank;
        if (!is_member)
            return false;
    }
    return true;
}

/* A name may also hold a time or a process id. The rank is a number that all the dump's groups contain. */
static int64_t rank_of(const FlightReader *reader, const char *path)
{
    int64_t rank = file_name_rank(path);
    if (rank != UNKNOWN)
        return rank;
    for (int place = 0; (rank = file_name_number(path, place)) != UNKNOWN; place++)
        if (is_in_every_group(reader, rank))
            return rank;
    return file_name_number(path, 0);
}

bool flight_is_in(Pickle *pickle)
{
    return pickle_member(pickle, pickle->root, "version") != PICKLE_NONE &&
           pickle_tag(pickle_member(pickle, pickle->root, "pg_config")) == PICKLE_DICT;
}

bool flight_read(Pickle *pickle, const char *path, const ImportLimits *limits, Trace *trace, Error *error)
{
    FlightReader reader = {.pickle = pickle, .trace = trace};
    PickleItems entries = list_in(&reader, pickle->root, "entries");
    if ((int64_t)entries.count > limits->events)
        return limits_refuse(limits, LIMIT_EVENTS, error);
    reader.stacks = pickled_stacks_new(pickle, trace);
    read_groups(&reader);
    read_entries(&reader, entries);
    read_status(&reader);
    trace->rank = rank_of(&reader, path);
    trace->flight.is_present = !pickle->is_cut_short && trace->rank != UNKNOWN;
    if (trace->rank == UNKNOWN)
        trace_add_note(trace,
                       "A Flight Recorder dump is left out of the search for a hang, because its name has no "
                       "rank. End its name with its rank, as PyTorch does.");
    ARRAY_FOR_EACH (group, &reader.groups)
        array_free(&group->ranks);
    array_free(&reader.groups);
    id_map_free(&reader.group_by_name);
    pickled_stacks_free(&reader.stacks);
    return true;
}
