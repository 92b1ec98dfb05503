#include "model/places.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const KIND_WORDS[] = {
    [PLACE_OTHER] = "other", [PLACE_CPU] = "cpu", [PLACE_PINNED] = "pinned", [PLACE_GPU] = "gpu"};

PlaceText place_text(MemoryPlace place)
{
    PlaceText result;
    if (place.kind == PLACE_GPU && place.device != UNKNOWN)
        snprintf(result.text, sizeof result.text, "gpu:%" PRId64, place.device);
    else
        snprintf(result.text, sizeof result.text, "%s", KIND_WORDS[place.kind]);
    return result;
}

MemoryPlace place_parse(const char *text)
{
    if (text && text_starts_with(text, "gpu:"))
        return place_on_gpu(strtoll(text + strlen("gpu:"), NULL, 10));
    for (PlaceKind kind = PLACE_CPU; kind <= PLACE_GPU; kind++)
        if (text_equal(text, KIND_WORDS[kind]))
            return (MemoryPlace){kind, UNKNOWN};
    return (MemoryPlace){PLACE_OTHER, UNKNOWN};
}
