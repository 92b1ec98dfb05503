/* The files and folders that are being written, which are removed if the command ends suddenly. */
#pragma once

typedef struct Unfinished Unfinished;

/* From the first call on, a signal that ends the command removes them first. */
Unfinished *unfinished_add(const char *path);

/* Takes NULL too. */
void unfinished_forget(Unfinished *entry);
void unfinished_remove_all(void);
