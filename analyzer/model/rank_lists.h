/* The members of a process group, which PyTorch writes as a text such as "[0, 2, 4]". */
#pragma once

#include "base/memory.h"

typedef ARRAY(int64_t) GroupRanks;

/* The result is empty for NULL and for any other form of text. The caller frees it. */
GroupRanks group_ranks_parse(const char *text);
