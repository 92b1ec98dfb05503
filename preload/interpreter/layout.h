/* Where CPython keeps what the recorder reads: threads, frames, code objects and strings. The recorder uses
 * no Python header, so that one build serves every version. tests/python/test_layout.py checks each number
 * here against that version's headers. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* These are the same in every version. */
enum {
    PYTHON_OBJECT_TYPE = 8,  /* PyObject.ob_type */
    PYTHON_OBJECT_SIZE = 16, /* the length of a str or of a bytes */
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32, /* has the next four bit-fields */
    PYTHON_STRING_KIND_SHIFT = 2,
    PYTHON_STRING_KIND_MASK = 7, /* the kind is the size of a character: 1, 2 or 4 */
    PYTHON_STRING_COMPACT = 1 << 5,
    PYTHON_STRING_ASCII = 1 << 6,
    PYTHON_THREAD_NEXT = 8,                                                         /* PyThreadState.next */
    PYTHON_GIL_BYTES = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)), /* the whole struct */
    PYTHON_RESUMABLE = 0x2a0, /* the flags of a generator's, a coroutine's and an async generator's code */
    PYTHON_FIRST_HIDDEN_OWNER = 3 /* A frame with such an owner only marks a call from C. */
};

/* The start of struct _gil_runtime_state. */
typedef struct {
    uint64_t interval_us;
    uintptr_t last_holder;
    int32_t locked;
    uint64_t switches;
} PythonGil;

/* Each field but the first is an offset in bytes. */
typedef struct {
    int minor;
    uint16_t thread_id;    /* in PyThreadState: its pthread_t */
    uint16_t thread_frame; /* its current frame, or in 3.11 and 3.12 its _PyCFrame */
    int16_t c_frame_frame; /* in that _PyCFrame: the current frame. -1 in other versions. */
    uint16_t frame_caller, frame_code;
    uint16_t frame_instruction; /* a pointer, or in 3.10 an int that counts instructions */
    uint16_t frame_owner;       /* 0 if all frames are real */
    uint16_t code_file, code_name, code_first_line, code_line_table, code_flags;
    uint16_t code_instructions; /* 0 in 3.10 */
    uint16_t ascii_data, string_data;
} PythonLayout;

// clang-format off
#define PYTHON_LAYOUTS {                                                                                     \
    /*    thread         frame            code                          string */                            \
    {10,  176, 24, -1,   24, 32, 96,  0,  104, 112, 40, 120, 36,   0,   48, 72},                             \
    {11,  152, 56,  8,   48, 32, 56,  0,  112, 128, 72, 136, 48, 184,   48, 72},                             \
    {12,  136, 56,  0,    8,  0, 56, 70,  112, 128, 68, 136, 48, 192,   40, 56},                             \
    {13,  152, 72, -1,    8,  0, 56, 70,  112, 128, 68, 136, 48, 200,   40, 56},                             \
    {14,  152, 72, -1,    8,  0, 56, 74,  112, 128, 68, 136, 48, 208,   40, 56},                             \
}
// clang-format on
