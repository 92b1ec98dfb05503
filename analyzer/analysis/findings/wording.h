/* Puts amounts and names into words for a finding's evidence. Every function accepts any value, since facts
 * can come from a damaged summary; an UNKNOWN amount or a NULL name is shown as "?". */
#pragma once

#include "analysis/findings/facts.h"
#include "table/table.h"

/* A Phrase is returned by value and needs no freeing. `phrase_time(t).text` is valid until the end of the
 * statement, so it can be an argument of memory_format(). */
typedef struct {
    char text[512];
} Phrase;

__attribute__((format(printf, 1, 2))) Phrase phrase(const char *format, ...);

Phrase phrase_count(int64_t count);                     /* "1,204" */
Phrase phrase_id(int64_t id);                           /* "1204" */
Phrase phrase_time(int64_t time_ns);                    /* "12.3 ms" */
Phrase phrase_bytes(int64_t bytes);                     /* "1.50 GiB" */
Phrase phrase_percent(int64_t part, int64_t whole);     /* "42%", "over 99%" */
Phrase phrase_counted(int64_t count, const char *noun); /* "1 rank", "3 ranks" */

/* A long name is shortened in the middle. */
Phrase phrase_name(const char *name);

/* "train.py:84" for "/src/train.py:84". The column `source` has the whole path. */
Phrase phrase_source(const char *source);

/* "train.py:84 (aten::item)". Either part may be NULL. */
Phrase phrase_place(const char *name, const char *source);

/* As phrase_place(), for a source that is the very line at fault. Only the name may be NULL. */
Phrase phrase_line(const char *name, const char *source);

/* Returns the "file:line" that the evidence names first, with its whole path, or NULL. */
const char *finding_source(const FindingFacts *facts);

/* These take a total over the window, and give "14.0 ms per step". Without steps they give the total. */
Phrase phrase_time_per_step(const FindingFacts *facts, int64_t time_ns);
Phrase phrase_bytes_per_step(const FindingFacts *facts, int64_t bytes);

/* "3 copies per step", "about 404 copies per step", "2 copies in 6 steps"; without steps, "3 copies". */
Phrase phrase_count_per_step(const FindingFacts *facts, int64_t count, const char *singular,
                             const char *plural);

/* "once per step", "2 times in 6 steps". */
Phrase phrase_how_often(const FindingFacts *facts, int64_t count);

/* Each of these is a whole sentence with a space before it, or is empty if there is nothing to say. */

/* " Most of that time is in train.py:84 (aten::item).", where `what` is "that time". */
Phrase sentence_hotspot(const FindingFacts *facts, const char *what);

/* " Most of that comes from app.cu:21 (scale).", where `what` is "that". */
Phrase sentence_comes_from(const FindingFacts *facts, const char *what);

/* " A loop at net.py:12 (aten::select) calls 4,096 tiny operators per step. They take 90.0 ms per step." The
 * hotspot is the loop. `operators` may be UNKNOWN. */
Phrase sentence_tiny_loop(const FindingFacts *facts, int64_t operators);

/* Describes the line that leaks the most. The amounts are bytes. If `root` (Leak.last_source) is another
 * line, it becomes the source, because that is where the fix is, and the first becomes `inner`. */
Hotspot leak_hotspot(const char *owner, const char *source, const char *root, int64_t bytes,
                     int64_t all_bytes);

/* " Most of that memory is allocated at train.py:12 (aten::empty)." */
Phrase sentence_leak(const Hotspot *line);

#define LEAK_ADVICE                                                                                          \
    "A stored tensor keeps its autograd graph, so store loss.item() or loss.detach() instead of loss. Move " \
    "results that you collect to the CPU."
#define CONCATENATION_ADVICE                                                                                 \
    "That line makes a longer tensor in each step. If it collects results, collect them on the CPU. If it "  \
    "is a KV cache, generate fewer tokens, or for fewer prompts at a time."

#define TINY_LOOP_ADVICE                                                                                     \
    "Replace the loop with operators on whole tensors: slicing, indexing with a tensor, broadcasting or "    \
    "torch.vmap()."

/* " The GPU is idle for 4.00 ms per step (8% of the time)." Where other problems cause some of that time, it
 * goes on: " This problem causes 1.00 ms per step of that." */
Phrase sentence_idle(const FindingFacts *facts);

/* " This leaves the GPU idle for 1.00 ms per step.", if that is what limits the saving. */
Phrase sentence_blamed(const FindingFacts *facts);

/* Evidence must divide with this, which gives UNKNOWN where `/` would crash. */
static inline int64_t finding_average(int64_t total, int64_t count)
{
    return cell_average((Cell){.integer = total}, count).integer;
}

/* A list of ranks is empty when zeroed. Ranks must be added in ascending order. */
typedef struct {
    int64_t count, ranges;
    int64_t first, last; /* of the last range, which may still grow */
    Phrase listed;       /* the ranges before it */
} RankList;

void rank_list_add(RankList *list, int64_t first, int64_t last);

/* "rank 3", "ranks 0-2, 5". A long list is cut short. */
Phrase phrase_ranks(const RankList *list);
