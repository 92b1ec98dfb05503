/* Turns a position in one of Python's code objects into a file, a function and a line. */
#pragma once

#include "interpreter/peek.h"

typedef struct {
    char file[1024], function[256]; /* in UTF-8; a longer text is cut short */
    uint32_t line;
} CodePosition;

/* `instruction` is the frame's own value: see PythonLayout.frame_instruction. Returns false if `code` is not
 * a code object, or if the instruction is not one of its own. */
bool code_position_read(Peek *peek, uintptr_t code, uintptr_t instruction, CodePosition *position);
