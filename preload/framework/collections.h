/* Records the runs of Python's garbage collector. The GIL is held from the first call to the second. */
#pragma once

void collection_begins(void);
void collection_ends(void);
