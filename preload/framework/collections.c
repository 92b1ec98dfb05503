#include "framework/collections.h"

#include "interpreter/call_sites.h"
#include "process/process.h"
#include "process/window.h"

/* Shorter collections are frequent, and even all of them together take little time. */
enum {
    SHORTEST_RECORDED_NS = 20000
};

static uint64_t start_ns;

/* A collection alone does not start a trace, or every process that imports torch would have one. */
void collection_begins(void)
{
    start_ns = process_has_started() && window_is_open() ? now_ns() : 0;
}

void collection_ends(void)
{
    uint64_t end_ns = now_ns();
    if (!start_ns || end_ns - start_ns < SHORTEST_RECORDED_NS || !window_is_open())
        return;
    Thread *thread = thread_current();
    KspanCollection collection = {.call_site = call_sites_own(), .start_ns = start_ns, .end_ns = end_ns};
    KspanCollection *record = thread ? thread_reserve(thread, sizeof *record) : NULL;
    if (record) {
        *record = collection;
        record_commit(&record->head, KSPAN_COLLECTION, 0, sizeof *record);
    } else if (thread) {
        writer_count_dropped(&thread->writer, 1);
    }
}
