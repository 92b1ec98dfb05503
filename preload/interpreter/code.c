#include "interpreter/code.h"

#include "interpreter/interpreter.h"

enum {
    INSTRUCTION_BYTES = 2,
    LONGEST_CHARACTER = 4,
    LONGEST_LINE_TABLE = 1 << 24,
    NO_LINE = -1
};

/* Python keeps each byte of a path that is not UTF-8 as a surrogate, from U+DC80 on. */
static size_t put_utf8(char *text, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *text = (char)character;
        return 1;
    }
    size_t bytes = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = bytes - 1; i > 0; i--, character >>= 6)
        text[i] = (char)(0x80 | (character & 0x3f));
    text[0] = (char)(0xff00 >> bytes | character);
    return bytes;
}

/* An instance of a subclass of str is not compact, and gives an empty text. */
static void read_string(Peek *peek, uintptr_t string, char *text, size_t size)
{
    size_t length = peek_word(peek, string + PYTHON_OBJECT_SIZE), used = 0;
    uint8_t state = peek_byte(peek, string + PYTHON_STRING_STATE);
    size_t width = state >> PYTHON_STRING_KIND_SHIFT & PYTHON_STRING_KIND_MASK;
    uintptr_t data = string + (state & PYTHON_STRING_ASCII ? python.ascii_data : python.string_data);
    if (!(state & PYTHON_STRING_COMPACT) || width > LONGEST_CHARACTER)
        length = 0;
    for (size_t i = 0; i < length && used + LONGEST_CHARACTER < size && !peek->failed; i++) {
        uint32_t character = 0;
        peek_bytes(peek, data + i * width, &character, width);
        used += put_utf8(text + used, character);
    }
    text[used] = '\0';
}

typedef struct {
    Peek *peek;
    uintptr_t at, end;
} LineTable;

static bool has_more(const LineTable *table)
{
    return table->at < table->end && !table->peek->failed;
}

static uint8_t next_byte(LineTable *table)
{
    return has_more(table) ? peek_byte(table->peek, table->at++) : 0;
}

/* In 3.10, each entry is two bytes: how many bytes of instructions it covers, and the change of line. */
static int64_t line_in_old_table(LineTable *table, int64_t line, int64_t offset)
{
    while (has_more(table)) {
        offset -= next_byte(table);
        int change = (next_byte(table) ^ 0x80) - 0x80;
        line += change == INT8_MIN ? 0 : change;
        if (offset < 0)
            return line;
    }
    return NO_LINE;
}

/* A number comes in pieces of six bits, lowest first. Its lowest bit is the sign. */
static int64_t next_signed_number(LineTable *table)
{
    int64_t number = 0;
    for (int shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
        byte = next_byte(table);
        number |= (int64_t)(byte & 0x3f) << shift;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* From 3.11 on, only the first byte of an entry has its top bit set. Its next four bits are the entry's form,
 * and its last three are the number of instructions less one. Forms 10 to 12 go down by 0 to 2 lines, forms
 * 13 and 14 state the change of line first, and the others stay on the line. */
static int64_t line_in_table(LineTable *table, int64_t line, int64_t offset)
{
    while (has_more(table)) {
        int first = next_byte(table), form = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        if (form >= 10 && form <= 14)
            line += form <= 12 ? form - 10 : next_signed_number(table);
        offset -= (int64_t)((first & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < 0)
            return line;
    }
    return NO_LINE;
}

static int64_t line_of(Peek *peek, uintptr_t code, uintptr_t instruction)
{
    int64_t first_line = peek_int(peek, code + python.code_first_line);
    int64_t offset = python.code_instructions ? (int64_t)(instruction - code - python.code_instructions)
                                              : (int64_t)(int32_t)instruction * INSTRUCTION_BYTES;
    if (offset < 0) /* A frame that has not begun is one instruction before its first. */
        return offset == -INSTRUCTION_BYTES ? first_line : NO_LINE;
    uintptr_t bytes = peek_word(peek, code + python.code_line_table);
    size_t length = peek_word(peek, bytes + PYTHON_OBJECT_SIZE);
    if (length == 0 || length > LONGEST_LINE_TABLE)
        return length == 0 ? first_line : NO_LINE;
    LineTable table = {peek, bytes + PYTHON_BYTES_DATA, bytes + PYTHON_BYTES_DATA + length};
    return (python.code_instructions ? line_in_table : line_in_old_table)(&table, first_line, offset);
}

bool code_position_read(Peek *peek, uintptr_t code, uintptr_t instruction, CodePosition *position)
{
    if (!interpreter_is_code_type(peek_word(peek, code + PYTHON_OBJECT_TYPE)))
        return false;
    uintptr_t file = peek_word(peek, code + python.code_file),
              name = peek_word(peek, code + python.code_name);
    int64_t line = line_of(peek, code, instruction);
    position->line = (uint32_t)line;
    read_string(peek, file, position->file, sizeof position->file);
    read_string(peek, name, position->function, sizeof position->function);
    return line >= 0 && !peek->failed;
}
