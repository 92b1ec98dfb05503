/* The inputs of this command, which no output may replace or spoil, even with --force. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Adds files and folders that the command reads; "-" is standard input. The texts must last until the end. */
void inputs_add(char *const paths[], size_t count);

/* Fails if the path is an input under any of its names, or a file that belongs to the run in an input folder.
 * NULL stands for standard output, which the shell may have pointed at an input. */
bool inputs_check_replaceable(const char *path, Error *error);

/* Returns the input folder that holds the path or is the path, or NULL. The path need not exist yet. */
const char *inputs_folder_around(const char *path);

/* Fails if the file `written`, once it is renamed to `path`, would change what an input folder reports. */
bool inputs_check_addable(const char *written, const char *path, Error *error);
