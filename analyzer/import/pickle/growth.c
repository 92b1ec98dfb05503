/* A pickle can refer to one list twice in each of 60 nested lists, and so describe 2^60 values in 400 bytes.
 * This measures each container once, bottom up, as if nothing were shared. */
#include "import/limits.h"
#include "import/pickle/pickle.h"

#include <stdlib.h>

/* A real snapshot describes about 4 values for each of its bytes, and up to 50 if it shares whole stacks. */
enum {
    MOST_VALUES_PER_BYTE = 256,
    ALWAYS_ALLOWED_VALUES = 1 << 20,
    LEAST_CACHED_ITEMS = 8
};

typedef struct {
    float values;   /* including itself; 0 until it has been measured */
    uint32_t depth; /* NONE while it is being measured */
} ContainerSize;

typedef struct {
    PickleValue container;
    uint32_t next, depth;
    double values;
} OpenContainer;

typedef struct {
    const Pickle *pickle;
    ContainerSize *sizes;
    IdMap by_items; /* (first, count) -> a container with those items that has been measured */
    ARRAY(OpenContainer) open;
} GrowthCheck;

static uint32_t *twin_of(GrowthCheck *check, PickleValue value)
{
    const PickleContainer *container = &check->pickle->containers.items[pickle_index(value)];
    return container->capacity == 0 && container->count >= LEAST_CACHED_ITEMS
               ? id_map_at(&check->by_items, container->first, container->count)
               : NULL;
}

static void open_container(GrowthCheck *check, PickleValue value)
{
    const uint32_t *twin = twin_of(check, value);
    bool is_known = twin && *twin != NONE;
    check->sizes[pickle_index(value)] = is_known ? check->sizes[*twin] : (ContainerSize){0, NONE};
    if (!is_known)
        *array_push(&check->open) = (OpenContainer){.container = value, .values = 1};
}

/* Adds up the innermost open container until it meets one that is not measured. Returns false at a cycle. */
static bool advance(GrowthCheck *check)
{
    OpenContainer *top = &check->open.items[check->open.count - 1];
    PickleItems list = pickle_items(check->pickle, top->container, pickle_tag(top->container));
    for (; top->next < list.count; top->next++) {
        PickleValue item = list.items[top->next];
        ContainerSize size =
            pickle_tag(item) < PICKLE_LIST ? (ContainerSize){1, 0} : check->sizes[pickle_index(item)];
        if (size.values == 0) {
            if (size.depth != NONE)
                open_container(check, item);
            return size.depth != NONE;
        }
        top->values += size.values;
        top->depth = value_max(top->depth, size.depth);
    }
    check->sizes[pickle_index(top->container)] =
        (ContainerSize){(float)(top->values < 0x1p62 ? top->values : 0x1p62), top->depth + 1};
    uint32_t *twin = twin_of(check, top->container);
    if (twin)
        *twin = pickle_index(top->container);
    check->open.count--;
    return true;
}

bool pickle_check_growth(const Pickle *pickle, const ImportLimits *limits, Error *error)
{
    if (pickle_tag(pickle->root) < PICKLE_LIST)
        return true;
    GrowthCheck check = {pickle, .sizes = memory_zeroed(pickle->containers.count, sizeof *check.sizes)};
    open_container(&check, pickle->root);
    bool is_finite = true;
    while (is_finite && check.open.count > 0 && (int64_t)check.open.count <= limits->nesting)
        is_finite = advance(&check);
    ContainerSize size = check.sizes[pickle_index(pickle->root)];
    free(check.sizes);
    id_map_free(&check.by_items);
    array_free(&check.open);
    if (!is_finite)
        return error_set(error, "a list or a dict of the pickle contains itself");
    if (size.depth > limits->nesting)
        return limits_refuse(limits, LIMIT_NESTING, error);
    return size.values <= (double)pickle->bytes * MOST_VALUES_PER_BYTE + ALWAYS_ALLOWED_VALUES ||
           error_set(error,
                     "the pickle's shared references stand for more than %d values for each of its bytes",
                     MOST_VALUES_PER_BYTE);
}
