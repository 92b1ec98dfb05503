/* Parses the arguments of events that need more than a copy: input shapes, launch shapes, kinds of copies and
 * memory places. */
#include "import/chrome/builder.h"
#include "import/json/number.h"
#include "import/spelling.h"

/* Normalizes the white space in a list of shapes, to give "[[2, 3], [3]]". */
NameId arguments_shape_name(Names *names, Word shapes)
{
    JsonText text = {0};
    for (const char *at = shapes.text; at < shapes.text + shapes.length; at++) {
        if (*at > ' ' && *at < 0x7f)
            *array_push(&text) = *at;
        if (*at == ',')
            *array_push(&text) = ' ';
    }
    NameId name = names_intern(names, text.items, text.count);
    array_free(&text);
    return name;
}

/* Returns the trace's name for a list of an operator's inputs, or NO_NAME if the event lacks that list. */
static NameId inputs_name(Builder *builder, const JsonEvent *event, Field field)
{
    if (!json_has(event, field))
        return NO_NAME;
    WordCache *cached = &builder->slot->words.items[json_word(event, field)];
    if (cached->inputs == NO_NAME) {
        Word word = builder_word(builder, event, field);
        cached->inputs = field == FIELD_INPUT_TYPES || field == FIELD_VALUES
                             ? names_intern(&builder->trace->names, word.text, word.length)
                             : arguments_shape_name(&builder->trace->names, word);
    }
    return cached->inputs;
}

/* Operators with the same inputs share one detail. */
static uint32_t inputs_detail(Builder *builder, const JsonEvent *event, bool needs_values)
{
    NameId shape = inputs_name(builder, event, FIELD_SHAPES),
           types = inputs_name(builder, event, FIELD_INPUT_TYPES);
    NameId strides = inputs_name(builder, event, FIELD_STRIDES);
    NameId values = needs_values ? inputs_name(builder, event, FIELD_VALUES) : NO_NAME;
    uint32_t *shared =
        id_map_at(&builder->shape_details, (uint64_t)shape << 32 | types, (uint64_t)strides << 32 | values);
    if (*shared == NONE) {
        HostDetail detail = host_detail_empty();
        detail.shape = shape;
        detail.types = types;
        detail.strides = strides;
        detail.values = values;
        *shared = trace_add_detail(builder->trace, &detail);
    }
    return *shared;
}

uint32_t arguments_host_detail(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind)
{
    if (json_has(event, FIELD_COLLECTIVE))
        return arguments_collective_detail(builder, event, inputs_name(builder, event, FIELD_SHAPES));
    return json_has(event, FIELD_SHAPES) ? inputs_detail(builder, event, kind->needs_values) : NONE;
}

uint32_t arguments_kernel_detail(Builder *builder, const JsonEvent *event)
{
    WordCache *cached = &builder->slot->words.items[json_word(event, FIELD_KERNEL)];
    if (cached->kernel_detail == 0) {
        Word kernel = builder_word(builder, event, FIELD_KERNEL);
        HostDetail detail = host_detail_empty();
        detail.kernel = spelling_demangled(&builder->trace->names, kernel.text, kernel.length);
        cached->kernel_detail = 1 + trace_add_detail(builder->trace, &detail);
    }
    return cached->kernel_detail - 1;
}

static void read_dimensions(Word list, int32_t dimensions[3])
{
    const char *at = list.text;
    for (int i = 0; i < 3; i++) {
        int64_t size;
        at = at ? json_parse_number(at + strspn(at, "[, \t\r\n\""), list.text + list.length, 0, &size) : NULL;
        dimensions[i] = at ? small_or_unknown(size) : -1;
    }
}

static bool has_launch_shape(const JsonEvent *event)
{
    return json_has(event, FIELD_GRID) || json_has(event, FIELD_REGISTERS);
}

static LaunchShape launch_resources(const JsonEvent *event)
{
    return (LaunchShape){.registers = small_or_unknown(json_get(event, FIELD_REGISTERS, -1)),
                         .shared_bytes = small_or_unknown(json_get(event, FIELD_SHARED_BYTES, -1))};
}

uint32_t arguments_read_launch_shape(Trace *trace, const Names *words, const JsonEvent *event)
{
    if (!has_launch_shape(event))
        return NONE;
    LaunchShape shape = launch_resources(event);
    read_dimensions(word_in(words, event, FIELD_GRID), shape.grid);
    read_dimensions(word_in(words, event, FIELD_BLOCK), shape.block);
    return trace_launch_shape(trace, &shape);
}

/* Like arguments_read_launch_shape(), but it parses each distinct shape only once. */
uint32_t arguments_launch_shape(Builder *builder, const JsonEvent *event)
{
    if (!has_launch_shape(event))
        return NONE;
    LaunchShape shape = launch_resources(event);
    uint32_t *known = id_map_at(&builder->slot->launch_shapes,
                                (uint64_t)json_word(event, FIELD_GRID) << 32 | json_word(event, FIELD_BLOCK),
                                (uint64_t)(uint32_t)shape.registers << 32 | (uint32_t)shape.shared_bytes);
    if (*known == NONE)
        *known = arguments_read_launch_shape(builder->trace, &builder->batch->words, event);
    return *known;
}

static bool is_host_memory(const char *kind)
{
    return strcmp(kind, "pageable") == 0 || strcmp(kind, "pinned") == 0;
}

/* PyTorch's own collector calls every copy "Memcpy". It has no name for the kind of a copy within the host.
 */
void arguments_copy_kind(const Builder *builder, const JsonEvent *event, DeviceEvent *copy)
{
    const char *from = builder_word(builder, event, FIELD_SOURCE_KIND).text,
               *to = builder_word(builder, event, FIELD_DESTINATION_KIND).text;
    if (copy->direction == DIRECTION_UNKNOWN)
        copy->direction = is_host_memory(from) && is_host_memory(to)
                              ? DIRECTION_H2H
                              : spelling_direction(builder_word(builder, event, FIELD_COPY_KIND).text);
    if (spelling_is_pageable(from) || spelling_is_pageable(to))
        copy->flags |= DEVICE_PAGEABLE;
}

/* Converts "Place(gpu:0)" to "gpu:0". */
static NameId paddle_place(Names *names, Word place)
{
    static const char PREFIX[] = "Place(";
    if (strstr(place.text, "pinned"))
        return names_add(names, "pinned");
    if (place.length > strlen(PREFIX) && strncmp(place.text, PREFIX, strlen(PREFIX)) == 0 &&
        place.text[place.length - 1] == ')')
        return names_intern(names, place.text + strlen(PREFIX), place.length - strlen(PREFIX) - 1);
    return names_intern(names, place.text, place.length);
}

NameId arguments_memory_place(Builder *builder, const JsonEvent *event)
{
    if (json_has(event, FIELD_PLACE))
        return trace_place_named(
            builder->trace, paddle_place(&builder->trace->names, builder_word(builder, event, FIELD_PLACE)));
    int64_t type = json_get(event, FIELD_DEVICE_TYPE, 0), device = json_get(event, FIELD_DEVICE, 0);
    uint32_t *place = id_map_at(&builder->places, (uint64_t)type, (uint64_t)device);
    if (*place == NONE)
        *place = pytorch_place(builder->trace, type, device);
    return *place;
}
