#include "trace/ring.h"

#include <string.h>

enum {
    RING_CHUNKS = 512, /* at least this many of the largest chunks fit */
    MIN_LARGEST_CHUNK_BYTES = 16 * 1024,
    MAX_LARGEST_CHUNK_BYTES = 1024 * 1024,
    /* These are parts of the ring. */
    HELD_DIVISOR = 32,
    FAST_DIVISOR = 8,
    PERMANENT_DIVISOR = 2,
    CAPTURES_DIVISOR = 4
};

typedef enum {
    EXTENT_HELD,
    EXTENT_WAITING, /* It is released, but its life has not ended. */
    EXTENT_RELEASED,
    EXTENT_EMPTY /* It is what was left of an overwritten chunk. */
} ExtentState;

/* A chunk, or free space. The extents form a list in the order of the file. */
typedef struct Extent {
    struct Extent *next;
    uint64_t offset;
    uint64_t from_ns, released_ns; /* the time of its records */
    uint64_t released_at;          /* ring_bytes_taken() at that moment */
    uint32_t bytes;
    uint8_t state, life;
    bool has_capture, is_saved, is_device;
} Extent;

static struct {
    KspanFile *header;
    size_t largest_chunk;
    Extent *first, *last, *cursor, *unused;
    size_t extents, held, held_bytes;
    uint64_t taken_bytes, permanent_bytes, capture_bytes, saved_bytes;
    KspanSaved *saved; /* NULL until a stretch is saved */
} ring;

static uint64_t limit(void)
{
    return ring.header->keep_last_bytes;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

void ring_start(KspanFile *header)
{
    ring.header = header;
    size_t chunk = smaller(limit() / RING_CHUNKS, MAX_LARGEST_CHUNK_BYTES);
    ring.largest_chunk =
        round_up(chunk < MIN_LARGEST_CHUNK_BYTES ? MIN_LARGEST_CHUNK_BYTES : chunk, KSPAN_PAGE);
}

size_t ring_largest_chunk_bytes(void)
{
    return ring.header ? ring.largest_chunk : MIN_LARGEST_CHUNK_BYTES;
}

size_t ring_chunk_bytes(ChunkRequest request)
{
    if (request.life == LIFE_OF_RUN && ring.permanent_bytes >= limit() / PERMANENT_DIVISOR)
        return 0;
    /* A writer that fills its chunks quickly may have large ones, however many others there are. */
    bool is_fast = ring.taken_bytes - request.previous_taken_at < limit() / HELD_DIVISOR;
    bool has_room = ring.held_bytes - ring.held * KSPAN_PAGE < limit() / FAST_DIVISOR;
    size_t share = is_fast && has_room ? SIZE_MAX : limit() / HELD_DIVISOR / (ring.held + 1);
    size_t bytes =
        smaller(smaller(request.wanted_bytes, share), ring.largest_chunk) / KSPAN_PAGE * KSPAN_PAGE;
    return bytes > request.least_bytes ? bytes : request.least_bytes;
}

static bool ensure_unused_extent(void)
{
    if (!ring.unused)
        ring.unused = permanent_memory(sizeof(Extent));
    return ring.unused != NULL;
}

static Extent *insert_after(Extent *before, Extent content)
{
    Extent *extent = ring.unused, **link = before ? &before->next : &ring.first;
    ring.unused = extent->next;
    *extent = content;
    extent->next = *link;
    *link = extent;
    ring.last = extent->next ? ring.last : extent;
    ring.extents++;
    return extent;
}

static void absorb_next(Extent *extent)
{
    Extent *next = extent->next;
    extent->bytes += next->bytes;
    extent->next = next->next;
    ring.last = extent->next ? ring.last : extent;
    next->next = ring.unused;
    ring.unused = next;
    ring.extents--;
}

static Extent *hold(Extent *extent, ChunkLife life)
{
    *extent = (Extent){extent->next, extent->offset, now_ns(), .bytes = extent->bytes, .life = life};
    ring.held += life == LIFE_OF_EVENTS;
    ring.held_bytes += life == LIFE_OF_EVENTS ? extent->bytes : 0;
    ring.permanent_bytes += life == LIFE_OF_RUN ? extent->bytes : 0;
    STORE(ring.taken_bytes, ring.taken_bytes + extent->bytes);
    return extent;
}

bool ring_may_grow(size_t bytes)
{
    return ring.header->end_bytes + bytes <= limit() + ring.saved_bytes && ensure_unused_extent();
}

Extent *ring_add(uint64_t offset, size_t bytes, ChunkLife life)
{
    return hold(insert_after(ring.last, (Extent){.offset = offset, .bytes = (uint32_t)bytes}), life);
}

static uint64_t usual_step_ns(const KspanSaved *saved)
{
    return (uint64_t)((double)(saved->to_ns - saved->from_ns) /
                      (saved->factor + 2 * KSPAN_SAVED_STEPS_AROUND + 1));
}

/* The work of a stretch's last launches runs after it, so device chunks are saved for two more usual steps.
 */
static uint64_t saved_until_ns(const KspanSaved *saved, const Extent *extent)
{
    if (!saved->to_ns || !extent->is_device)
        return saved->to_ns;
    return saved->to_ns + 2 * usual_step_ns(saved);
}

static void update_saved(Extent *extent)
{
    bool is_saved = false;
    for (size_t i = 0; ring.saved && extent->state == EXTENT_RELEASED && i < MOST_SAVED_STRETCHES; i++)
        is_saved |= extent->from_ns < saved_until_ns(&ring.saved[i], extent) &&
                    ring.saved[i].from_ns <= extent->released_ns;
    ring.saved_bytes += (is_saved - extent->is_saved) * (int64_t)extent->bytes;
    extent->is_saved = is_saved;
}

/* An unused record has the factor 0. Of two that are equal, this returns the older. */
static KspanSaved *mildest_stretch(bool may_be_unused)
{
    KspanSaved *mildest = NULL;
    for (KspanSaved *saved = ring.saved; saved < ring.saved + MOST_SAVED_STRETCHES; saved++)
        if ((saved->to_ns || may_be_unused) && (!mildest || saved->factor < mildest->factor))
            mildest = saved;
    return mildest;
}

static void forget_stretch(KspanSaved *saved)
{
    if (saved->to_ns)
        SET_BITS(ring.header->flags, KSPAN_FILE_LOST_SLOW_STEPS);
    STORE(saved->to_ns, 0);
    ORDER_STORES();
    saved->factor = 0;
}

static void count_saved_bytes(void)
{
    for (Extent *extent = ring.first; extent; extent = extent->next)
        update_saved(extent);
}

/* The saved stretches together may be as large as the ring. */
static void limit_saved_bytes(void)
{
    while (ring.saved_bytes > limit()) {
        forget_stretch(mildest_stretch(false));
        count_saved_bytes();
    }
}

#define ALIKE_RATIO 1.1F

/* Ranks report the same slow step, and slow steps may follow one another. */
static KspanSaved *overlapping_stretch(KspanSaved stretch)
{
    for (KspanSaved *saved = ring.saved; saved < ring.saved + MOST_SAVED_STRETCHES; saved++)
        if (stretch.from_ns < saved->to_ns && saved->from_ns <= stretch.to_ns)
            return saved;
    return NULL;
}

/* Of two overlapping stretches, the slower step names both. But a rank that waits for another is as slow as
 * that one, only a step later. */
static bool names_the_cause(const KspanSaved *stretch, const KspanSaved *other)
{
    bool is_alike =
        stretch->factor < other->factor * ALIKE_RATIO && other->factor < stretch->factor * ALIKE_RATIO;
    return is_alike ? stretch->from_ns < other->from_ns : stretch->factor > other->factor;
}

void ring_save(KspanSaved records[MOST_SAVED_STRETCHES], KspanSaved stretch)
{
    ring.saved = records;
    KspanSaved *saved = overlapping_stretch(stretch);
    /* A step that has lost its start cannot be reported, so it must not displace those that can. */
    uint64_t usual_ns = usual_step_ns(&stretch);
    bool has_start =
        ring.header->kept_from_ns <= stretch.from_ns + KSPAN_SAVED_STEPS_AROUND * usual_ns + usual_ns / 2;
    if (stretch.from_ns < ring.header->kept_from_ns)
        stretch.from_ns = ring.header->kept_from_ns;
    if (saved) {
        uint64_t from_ns = smaller(saved->from_ns, stretch.from_ns);
        uint64_t to_ns = saved->to_ns > stretch.to_ns ? saved->to_ns : stretch.to_ns;
        stretch = names_the_cause(&stretch, saved) ? stretch : *saved;
        stretch.from_ns = from_ns;
        stretch.to_ns = to_ns;
    } else if (!has_start || stretch.from_ns >= stretch.to_ns ||
               (saved = mildest_stretch(true))->factor > stretch.factor) {
        SET_BITS(ring.header->flags, KSPAN_FILE_LOST_SLOW_STEPS);
        return;
    } else {
        forget_stretch(saved);
    }
    saved->factor = stretch.factor;
    saved->step = stretch.step;
    saved->from_ns = stretch.from_ns;
    STORE(saved->to_ns, stretch.to_ns);
    count_saved_bytes();
    limit_saved_bytes();
}

static void end_life(Extent *extent, bool has_capture)
{
    extent->state = EXTENT_RELEASED;
    extent->released_ns = now_ns();
    extent->released_at = ring.taken_bytes;
    extent->has_capture = has_capture;
    ring.capture_bytes += has_capture ? extent->bytes : 0;
    update_saved(extent);
    limit_saved_bytes();
}

void ring_release(Extent *extent, ChunkContent content)
{
    extent->state = EXTENT_WAITING;
    if (extent->life != LIFE_OF_EVENTS)
        return;
    ring.held--;
    ring.held_bytes -= extent->bytes;
    extent->from_ns = content.first_ns ?: extent->from_ns;
    extent->is_device = content.first_ns != 0;
    end_life(extent, content.has_capture);
}

/* An event may refer to any signature of its generation, so all of those chunks cover the same time. */
void ring_expire_signatures(bool has_capture)
{
    uint64_t from_ns = UINT64_MAX;
    for (int pass = 0; pass < 2; pass++) {
        for (Extent *extent = ring.first; extent; extent = extent->next) {
            if (extent->state != EXTENT_WAITING || extent->life != LIFE_OF_SIGNATURES)
                continue;
            extent->from_ns = from_ns = smaller(from_ns, extent->from_ns);
            if (pass == 1)
                end_life(extent, has_capture);
        }
    }
}

/* `least_age` is in bytes taken since the release. */
static bool may_overwrite(const Extent *extent, uint64_t least_age)
{
    if (extent->state != EXTENT_RELEASED)
        return extent->state == EXTENT_EMPTY;
    return !extent->is_saved && ring.taken_bytes - extent->released_at >= least_age &&
           (!extent->has_capture || ring.capture_bytes > limit() / CAPTURES_DIVISOR);
}

static void give_up(const Extent *extent)
{
    ring.capture_bytes -= extent->has_capture ? extent->bytes : 0;
    if (extent->state == EXTENT_RELEASED && extent->released_ns > ring.header->kept_from_ns)
        STORE(ring.header->kept_from_ns, extent->released_ns);
}

/* The size of the extents from this one on that may be overwritten, up to about `bytes`. */
static size_t run_bytes(const Extent *extent, size_t bytes, uint64_t least_age)
{
    size_t found = 0;
    for (; extent && found < bytes && may_overwrite(extent, least_age); extent = extent->next)
        found += extent->bytes;
    return found;
}

static Extent *find_run(size_t least_bytes, size_t *bytes, uint64_t least_age)
{
    for (size_t passed = 0; passed < ring.extents; passed++, ring.cursor = ring.cursor->next) {
        ring.cursor = ring.cursor ?: ring.first;
        size_t found = run_bytes(ring.cursor, *bytes, least_age);
        if (found >= least_bytes) {
            *bytes = smaller(found, *bytes);
            return ring.cursor;
        }
    }
    return NULL;
}

Extent *ring_overwrite(ChunkRequest request, size_t *bytes, uint64_t *offset)
{
    /* To overwrite a chunk that was held for long and released lately would shorten the kept time. */
    uint64_t least_age =
        (limit() - ring.permanent_bytes - smaller(ring.capture_bytes, limit() / CAPTURES_DIVISOR)) / 4 * 3;
    Extent *extent = NULL;
    for (; !extent && least_age > 0 && ensure_unused_extent(); least_age /= 2)
        extent = find_run(request.least_bytes, bytes, least_age < KSPAN_PAGE ? least_age = 0 : least_age);
    if (!extent)
        return NULL;
    for (give_up(extent); extent->bytes < *bytes; absorb_next(extent))
        give_up(extent->next);
    if (extent->bytes > *bytes)
        insert_after(extent, (Extent){.offset = extent->offset + *bytes,
                                      .bytes = extent->bytes - (uint32_t)*bytes,
                                      .state = EXTENT_EMPTY});
    extent->bytes = (uint32_t)*bytes;
    ring.cursor = extent->next;
    *offset = extent->offset;
    return hold(extent, request.life);
}

uint64_t ring_bytes_taken(void)
{
    return LOAD(ring.taken_bytes);
}

void ring_after_fork(void)
{
    memset(&ring, 0, sizeof ring);
}
