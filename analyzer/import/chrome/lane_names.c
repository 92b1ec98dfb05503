/* Each name is first reduced to its words, so that one pattern fits every way to punctuate it. For example,
 * "/device:GPU:0/stream:all Compute" becomes " device gpu 0 stream all compute ", and "GPU0" becomes
 * " gpu 0 ". A list of words has the same form. */
#include "import/chrome/lane_names.h"

#include "base/text.h"
#include "import/spelling.h"
#include "kernspan_units.h"

#include <ctype.h>

typedef struct {
    char text[160]; /* the rest of a longer name is left out */
} Words;

static const char DEVICES[] = " accelerator cuda device gpu hip hpu ipu mlu mtia npu rocm tpu xpu ";
static const char CALLS[] = " api driver runtime ";
static const char HOSTS[] = " cpu dataloader host launcher loader manager monitor poller prefetch process "
                            "scheduler smi thread watchdog worker ";
static const char PRODUCTS[] =
    " adreno amd gaudi geforce instinct mali neuroncore nvidia quadro radeon tesla ";
static const char MAKERS[] = " amd apple arm google graphcore habana huawei intel nvidia qualcomm ";
static const char STREAMS[] = " compute engine kernel kernels queue queues stream streams ";
static const char COPIES[] =
    " copies copy dma memcpy memcpyd memcpydtod memcpydtoh memcpyh memcpyhtod memset sdma transfers ";
static const char ANNOTATIONS[] =
    " annotation annotations marker markers nvtx range ranges roctx scope scopes ";
static const char SUMMARIES[] =
    " barrier barriers counters module modules overhead step steps summary utilization ";
static const char COORDINATES[] = " dp ep pp rank tp ";

static Words words_of(const char *name)
{
    Words words = {" "};
    size_t used = 1;
    for (const unsigned char *at = (const unsigned char *)name; *at && used + 3 < sizeof words.text; at++) {
        unsigned char last = words.text[used - 1];
        if (last != ' ' && (!isalnum(*at) || !isdigit(*at) != !isdigit(last)))
            words.text[used++] = ' ';
        if (isalnum(*at))
            words.text[used++] = (char)tolower(*at);
    }
    if (words.text[used - 1] != ' ')
        words.text[used] = ' ';
    return words;
}

/* A position in a list of words is the space before a word, or the last space. */
static const char *after_word(const char *at)
{
    return at[1] ? strchr(at + 1, ' ') : at;
}

static bool word_is_in(const char *at, const char *list)
{
    return at[1] && memmem(list, strlen(list), at, after_word(at) + 1 - at);
}

static bool has_any(const char *at, const char *list)
{
    while (at[1] && !word_is_in(at, list))
        at = after_word(at);
    return at[1];
}

static int64_t number_at(const char *at)
{
    int64_t number = UNKNOWN;
    at++;
    return kspan_read_digits(&at, &number) && number <= INT32_MAX ? number : UNKNOWN;
}

/* Returns the first number that directly follows a word of the list, or UNKNOWN. */
static int64_t number_after(const char *at, const char *list)
{
    for (; at[1]; at = after_word(at))
        if (word_is_in(at, list) && number_at(after_word(at)) != UNKNOWN)
            return number_at(after_word(at));
    return UNKNOWN;
}

/* A merge may put "rank 3" before a name. */
static const char *after_rank_label(const char *at)
{
    while (word_is_in(at, COORDINATES) && number_at(after_word(at)) != UNKNOWN)
        at = after_word(after_word(at));
    return at;
}

/* A product's name has a number, as "NVIDIA A100" does, or says what it is, as "Apple M2 GPU" does. AMD makes
 * processors too. */
static bool names_product(const char *at)
{
    if (word_is_in(at, MAKERS) && has_any(at, " gpu graphics hpu ipu npu tpu xpu "))
        return true;
    return word_is_in(at, PRODUCTS) && strpbrk(at, "0123456789") && !has_any(at, " epyc grace ryzen ");
}

static bool names_device_queue(const char *at)
{
    for (; at[1]; at = after_word(at))
        if (word_is_in(at, DEVICES) && word_is_in(after_word(at), " queue stream "))
            return true;
    return false;
}

/* "GPU", "GPU 0", "CUDA streams" and "Vulkan GPU queue" name a device. "GPU Process" and "GPU 0 worker" do
 * not. */
static bool names_device(const char *at)
{
    if (has_any(at, HOSTS) || has_any(at, CALLS))
        return false;
    if (!word_is_in(at, DEVICES))
        return names_product(at) || names_device_queue(at);
    at = after_word(at);
    return !at[1] || number_at(at) != UNKNOWN || word_is_in(at, STREAMS) || word_is_in(at, COPIES) ||
           word_is_in(at, DEVICES) || word_is_in(at, " activity hardware hw timeline ");
}

static bool names_calls(const char *at)
{
    return has_any(at, DEVICES) && has_any(at, CALLS) && !has_any(at, HOSTS);
}

/* The first row that matches decides. A row that is `shared` has a name that other producers may use too, so
 * it counts only if another row has shown the dialect. */
static const struct {
    const char *pattern;
    Dialect dialect;
    LaneKind kind;
    bool shared, only_copies;
} PROCESSES[] = {
    {"* gpu * stream all compute *", DIALECT_TENSORFLOW, LANE_COMBINED, false, false},
    {"* gpu * stream * compute *", DIALECT_TENSORFLOW, LANE_WORK, false, false},
    {"* gpu * memcpy compute *", DIALECT_TENSORFLOW, LANE_COMBINED, false, true},
    {"* gpu * sync compute *", DIALECT_TENSORFLOW, LANE_DERIVED, false, false},
    {" job * compute *", DIALECT_TENSORFLOW, LANE_HOST, false, false},
    {" cpu hip api *", DIALECT_ROCPROF, LANE_CALLS, false, false},
    {" cpu hsa api *", DIALECT_ROCPROF, LANE_CALLS, false, false},
    {" gpu barriers *", DIALECT_ROCPROF, LANE_DERIVED, false, false},
    {" gpu ? ", DIALECT_ROCPROF, LANE_WORK, true, false},
    {" gpu ?? ", DIALECT_ROCPROF, LANE_WORK, true, false},
    {" copy ", DIALECT_ROCPROF, LANE_WORK, true, true},
    {" ascend hardware *", DIALECT_ASCEND, LANE_WORK, false, false},
    {" cann *", DIALECT_ASCEND, LANE_CALLS, true, false},
    {" ascendcl *", DIALECT_ASCEND, LANE_CALLS, true, false},
    {" overlap analysis *", DIALECT_ASCEND, LANE_DERIVED, true, false},
    {" hccl *", DIALECT_ASCEND, LANE_COMBINED, true, false},
    {" communication *", DIALECT_ASCEND, LANE_COMBINED, true, false},
    {" browser ", DIALECT_BROWSER, LANE_HOST, false, false},
    {" renderer ", DIALECT_BROWSER, LANE_HOST, false, false},
    {" gpu process ", DIALECT_BROWSER, LANE_HOST, false, false},
    /* PyTorch's legacy profiler gives the device's time for whole operators. */
    {" cuda functions ", 0, LANE_UNREAD, false, false},
};

/* A browser's "GPU" is a process of the host. Ascend labels many lanes of statistics as the device's. */
static Lane lane_of_other_process(const char *name, const char *label, unsigned dialects)
{
    if (dialects & DIALECT_BROWSER)
        return (Lane){.kind = LANE_HOST, .dialect = DIALECT_BROWSER};
    if (names_device(name) || names_device(label))
        return (Lane){.kind = dialects & DIALECT_ASCEND ? LANE_DERIVED : LANE_WORK,
                      .only_copies = has_any(name, COPIES) && names_device(name)};
    return (Lane){.kind = names_calls(name) ? LANE_CALLS : LANE_HOST};
}

Lane lane_of_process(const char *name, const char *label, unsigned dialects)
{
    Words name_words = words_of(name), label_words = words_of(label);
    const char *words = after_rank_label(name_words.text);
    Lane lane = lane_of_other_process(words, after_rank_label(label_words.text), dialects);
    for (size_t i = COUNT_OF(PROCESSES); i-- > 0;)
        if ((!PROCESSES[i].shared || dialects & PROCESSES[i].dialect) &&
            text_matches(PROCESSES[i].pattern, words))
            lane = (Lane){PROCESSES[i].kind, PROCESSES[i].dialect, .only_copies = PROCESSES[i].only_copies};
    lane.device = value_max(number_after(words, DEVICES), number_after(label_words.text, DEVICES));
    lane.stream = number_after(words, " stream ");
    return lane;
}

static LaneKind kind_on_device(const Lane *lane, const char *words)
{
    /* Ascend lists each collective on a lane of its group, and the collective's tasks on other lanes. */
    if (lane->dialect == DIALECT_ASCEND && lane->kind == LANE_COMBINED)
        return has_any(words, " communication ") ? LANE_COMBINED : LANE_DERIVED;
    if (lane->dialect)
        return lane->kind;
    if (has_any(words, ANNOTATIONS) || has_any(words, SUMMARIES))
        return LANE_DERIVED;
    if (has_any(words, " all "))
        return LANE_COMBINED;
    return lane->is_stream || !words[1] ? LANE_WORK : LANE_DOUBTFUL;
}

/* A thread such as "CUDA stream 7" is a device's lane in any process. A bare "stream 7" is not, because it
 * could be a stream of video or of a network. */
Lane lane_of_thread(Lane process, const char *name)
{
    Words all = words_of(name);
    const char *words = after_rank_label(all.text);
    Lane lane = process;
    if (lane.kind == LANE_HOST && !lane.dialect)
        lane.kind = names_device(words) ? LANE_WORK : names_calls(words) ? LANE_CALLS : LANE_HOST;
    lane.direction = strchr(name, ',') ? DIRECTION_UNKNOWN : spelling_direction(name);
    bool copies = has_any(words, COPIES) || lane.direction != DIRECTION_UNKNOWN;
    lane.is_stream = copies || has_any(words, STREAMS) || names_device(words);
    lane.only_copies |= copies && !has_any(words, " compute kernel kernels ");
    lane.device = lane.device == UNKNOWN ? number_after(words, DEVICES) : lane.device;
    lane.stream = lane.stream == UNKNOWN ? number_after(words, " queue stream ") : lane.stream;
    if (lane_holds_work(&lane))
        lane.kind = kind_on_device(&lane, words);
    return lane;
}

/* A kernel may be called "memcpy_kernel" or "copy_rows", so most of these must match whole. */
EventType device_type_by_name(const char *name)
{
    static const struct {
        EventType type;
        const char *patterns[16];
    } TYPES[] = {
        {EVENT_MEMCPY,
         {" memcpy ", " memcpy async ", " memcpyasync ", " memcpyother ", " async copy ", " dma ",
          " dma request ", " sdma sqe ", " pcie dma sqe ", " copybuffer "}},
        {EVENT_MEMSET, {" memset ", " memset async ", " memsetasync ", " memset device ", " fillbuffer "}},
        {NOT_DEVICE_WORK,
         {" event wait *", " event record *", " event reset ", " notify wait *", " notify record *",
          " barrier packet ", " marker ", " profiling enable ", " profiling disable ", " profiler trace *",
          " place holder sqe ", " model execute ", " model maintaince ", " write value sqe ",
          " stream wait event ", " synchronization "}},
    };
    Words all = words_of(name);
    const char *words = word_is_in(all.text, DEVICES) ? after_word(all.text) : all.text;
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        for (size_t j = 0; j < COUNT_OF(TYPES[i].patterns) && TYPES[i].patterns[j]; j++)
            if (text_matches(TYPES[i].patterns[j], words))
                return TYPES[i].type;
    bool starts_as_copy = text_starts_with(words, " memcpy") || text_starts_with(words, " copy");
    bool is_copy =
        starts_as_copy && !strstr(words, "kernel") && spelling_direction(name) != DIRECTION_UNKNOWN;
    return is_copy ? EVENT_MEMCPY : EVENT_KERNEL;
}

CategoryHint category_hint(const char *category)
{
    Words words = words_of(category);
    if (has_any(words.text, ANNOTATIONS) || strcmp(category, "collective_comm") == 0)
        return CATEGORY_OF_ANNOTATION;
    if (has_any(words.text, HOSTS) || has_any(words.text, CALLS) || has_any(words.text, " call launch sync "))
        return CATEGORY_ORDINARY;
    bool of_device = has_any(words.text, DEVICES) || has_any(words.text, " kernel kernels memcpy memset ");
    return of_device ? CATEGORY_OF_DEVICE : CATEGORY_ORDINARY;
}

bool name_suggests_launch(const char *name)
{
    static const char *const PARTS[] = {"launch",  "memcpy",   "memset",
                                        "enqueue", "dispatch", "CommandListAppend"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strcasestr(name, PARTS[i]))
            return true;
    return false;
}

/* The key orders replicas first, then pipeline stages, then the tensor-parallel group, as launchers number
 * their ranks. */
static RankLabel label_of_coordinates(const char *words)
{
    static const char *const AXES[] = {" dp ", " pp ", " tp ", " ep "};
    enum {
        AXIS_BITS = 15
    };
    int64_t key = 0;
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(AXES); i++) {
        int64_t position = number_after(words, AXES[i]);
        any |= position != UNKNOWN;
        key = key << AXIS_BITS | (position == UNKNOWN ? 0 : position % (1 << AXIS_BITS));
    }
    return (RankLabel){any ? key : UNKNOWN, number_after(words, " tp "), false};
}

/* A "local rank" or a "TP rank" is not the rank in the job. */
RankLabel rank_label_of(const char *name)
{
    Words words = words_of(name);
    for (const char *at = words.text, *before = " "; at[1]; before = at, at = after_word(at)) {
        int64_t rank = word_is_in(at, " rank ") ? number_at(after_word(at)) : UNKNOWN;
        if (rank != UNKNOWN && !word_is_in(before, " dp ep group local node pp tp "))
            return (RankLabel){rank, rank, true};
    }
    return label_of_coordinates(words.text);
}

bool name_suggests_data_loader(const char *name)
{
    Words words = words_of(name);
    return has_any(words.text, " dataloader loader ") || strstr(words.text, " data worker ");
}
