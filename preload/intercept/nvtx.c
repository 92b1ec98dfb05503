/* Implements an NVTX tool. Each binary that uses NVTX has its own table of function pointers, and calls
 * InitializeInjectionNvtx2() so that the recorder can fill it in. */
#include "intercept/nvtx.h"

#include "base/table.h"
#include "intercept/nccl_ranges.h"
#include "intercept/ranges.h"
#include "process/process.h"

#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

enum {
    WIDE_NAME_BYTES = 1024,
    PAYLOAD_MODULE = 2,
    PAYLOAD_SCHEMA_REGISTER = 0, /* this and the next two are slots in that module's table */
    PAYLOAD_RANGE_PUSH = 3,
    PAYLOAD_RANGE_POP = 4
};

/* These match the first fields of nvtxExtModuleInfo_t and its segments, which the headers of CUDA 12 lack. */
typedef struct {
    size_t id, slot_count;
    intptr_t *slots;
} ExtensionSegment;

typedef struct {
    uint16_t nvtx_version, size, module, compatibility;
    size_t segment_count;
    ExtensionSegment *segments;
} Extension;

/* The interned strings. The handle of a domain or of a registered string is the address of its interned
 * text. */
static Table texts;
static const char nccl_domain[] = "NCCL";

static const char *intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    text = text ? text : "";
    if (strcmp(text, nccl_domain) == 0)
        return nccl_domain;
    uint64_t hash = hash_bytes(text, strlen(text));
    if (!table_get(&texts, hash)) {
        LOCKED(&lock);
        if (!table_get(&texts, hash))
            table_put(&texts, hash, (uintptr_t)permanent_text(text, strlen(text)));
    }
    return table_get_pointer(&texts, hash);
}

/* Converts a wide string to UTF-8, regardless of the locale. */
static const char *to_utf8(const wchar_t *wide, char text[WIDE_NAME_BYTES])
{
    char *next = text;
    for (; wide && *wide && next < text + WIDE_NAME_BYTES - 5; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : 0xfffd;
        int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *next++ = (char)(following ? (0xff80 >> following) | code >> 6 * following : code);
        while (following--)
            *next++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    }
    *next = '\0';
    return text;
}

static const char *or_unnamed(const char *name)
{
    return name && name[0] ? name : "(unnamed)";
}

static const char *message_of(const nvtxEventAttributes_t *event, char buffer[WIDE_NAME_BYTES])
{
    int type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return or_unnamed(to_utf8(event->message.unicode, buffer));
    return or_unnamed(type == NVTX_MESSAGE_TYPE_ASCII || type == NVTX_MESSAGE_TYPE_REGISTERED
                          ? event->message.ascii
                          : NULL);
}

#define MESSAGE(event) message_of(event, (char[WIDE_NAME_BYTES]){0})
#define TO_UTF8(wide) to_utf8(wide, (char[WIDE_NAME_BYTES]){0})

bool nvtx_framework_is_recorded;

/* PyTorch's emit_nvtx duplicates each operator and range under a unique name, such as "aten::mm, seq = 3,
 * op_id = 17". These duplicates begin and end just after our own ranges, so they would overlap them without
 * nesting. They are not recorded. */
static int push_named(const void *domain, const char *name)
{
    bool is_duplicate = LOAD(nvtx_framework_is_recorded) && strstr(name, ", op_id = ");
    return range_push(domain, KERNSPAN_RANGE, is_duplicate ? NULL : name);
}

static int push(const void *domain, const nvtxEventAttributes_t *event)
{
    char buffer[WIDE_NAME_BYTES];
    const char *name = message_of(event, buffer);
    if (domain != nccl_domain)
        return push_named(domain, name);
    bool has_payloads = event && event->payloadType == NVTX_PAYLOADS_TYPE;
    nccl_range_push(name, has_payloads ? (const Payload *)(uintptr_t)event->payload.ullValue : NULL,
                    has_payloads ? (size_t)event->reserved0 : 0);
    return 0;
}

/* The range's name is inside the payload, but only NCCL's payloads are parsed. So other ranges are named
 * after their domain. */
static int push_payload(const void *domain, const Payload *payloads, size_t count)
{
    if (domain != nccl_domain)
        return range_push(domain, KERNSPAN_RANGE, or_unnamed(domain));
    nccl_range_push(nccl_domain, payloads, count);
    return 0;
}

static int pop_payload(const void *domain, const Payload *payloads, size_t count)
{
    if (domain != nccl_domain)
        return range_pop(domain);
    nccl_range_pop(payloads, count);
    return 0;
}

static int pop(const void *domain)
{
    return pop_payload(domain, NULL, 0);
}

static void mark(const void *domain, const nvtxEventAttributes_t *event)
{
    if (domain != nccl_domain)
        range_mark(MESSAGE(event));
}

static uint64_t start(const void *domain, const nvtxEventAttributes_t *event)
{
    return domain == nccl_domain ? 0 : range_start(MESSAGE(event));
}

static void stop(const void *domain, uint64_t id)
{
    (void)domain;
    range_stop(id);
}

/* Outside a domain, each NVTX operation has three variants, which take event attributes, an ASCII string or a
 * wide string. */
#define DEFINE_VARIANTS(Result, verb, with_name)                                                             \
    static Result verb##_event(const nvtxEventAttributes_t *event)                                           \
    {                                                                                                        \
        return (Result)verb(NULL, event);                                                                    \
    }                                                                                                        \
    static Result verb##_ascii(const char *text)                                                             \
    {                                                                                                        \
        const char *name = or_unnamed(text);                                                                 \
        return (Result)(with_name);                                                                          \
    }                                                                                                        \
    static Result verb##_wide(const wchar_t *text)                                                           \
    {                                                                                                        \
        return verb##_ascii(TO_UTF8(text));                                                                  \
    }
DEFINE_VARIANTS(int, push, push_named(NULL, name))
DEFINE_VARIANTS(uint64_t, start, range_start(name))
DEFINE_VARIANTS(void, mark, range_mark(name))

static int pop_default(void)
{
    return range_pop(NULL);
}

static const char *create_wide(const wchar_t *name)
{
    return intern(TO_UTF8(name));
}

static const char *register_ascii(const void *domain, const char *text)
{
    (void)domain;
    return intern(text);
}

static const char *register_wide(const void *domain, const wchar_t *text)
{
    return register_ascii(domain, TO_UTF8(text));
}

static uint64_t register_schema(const void *domain, const PayloadSchema *schema)
{
    static uint64_t last_dynamic_id = UINT64_C(1) << 32;
    uint64_t id = schema && schema->fields & PAYLOAD_SCHEMA_HAS_ID ? schema->id : ADD(last_dynamic_id, 1);
    if (schema && domain == nccl_domain)
        nccl_register_schema(id, schema);
    return id;
}

static void fill_module(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                        void *const *functions, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size))
        return;
    /* `size` does not count the table's first entry, which is not a function. */
    for (size_t id = 1; id < count && id <= size && table[id]; id++)
        if (functions[id])
            *table[id] = (NvtxFunctionPointer)functions[id];
}

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    static void *const core[] = {
        [NVTX_CBID_CORE_MarkEx] = mark_event,       [NVTX_CBID_CORE_MarkA] = mark_ascii,
        [NVTX_CBID_CORE_MarkW] = mark_wide,         [NVTX_CBID_CORE_RangeStartEx] = start_event,
        [NVTX_CBID_CORE_RangeStartA] = start_ascii, [NVTX_CBID_CORE_RangeStartW] = start_wide,
        [NVTX_CBID_CORE_RangeEnd] = range_stop,     [NVTX_CBID_CORE_RangePushEx] = push_event,
        [NVTX_CBID_CORE_RangePushA] = push_ascii,   [NVTX_CBID_CORE_RangePushW] = push_wide,
        [NVTX_CBID_CORE_RangePop] = pop_default};
    static void *const in_domains[] = {[NVTX_CBID_CORE2_DomainMarkEx] = mark,
                                       [NVTX_CBID_CORE2_DomainRangeStartEx] = start,
                                       [NVTX_CBID_CORE2_DomainRangeEnd] = stop,
                                       [NVTX_CBID_CORE2_DomainRangePushEx] = push,
                                       [NVTX_CBID_CORE2_DomainRangePop] = pop,
                                       [NVTX_CBID_CORE2_DomainRegisterStringA] = register_ascii,
                                       [NVTX_CBID_CORE2_DomainRegisterStringW] = register_wide,
                                       [NVTX_CBID_CORE2_DomainCreateA] = intern,
                                       [NVTX_CBID_CORE2_DomainCreateW] = create_wide};
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    process_prepare();
    fill_module(callbacks, NVTX_CB_MODULE_CORE, core, COUNT_OF(core));
    fill_module(callbacks, NVTX_CB_MODULE_CORE2, in_domains, COUNT_OF(in_domains));
    return 1;
}

/* NCCL pops some of its ranges through the payload extension. Without this function, those ranges would never
 * end. */
EXPORT int InitializeInjectionNvtxExtension(Extension *extension);
int InitializeInjectionNvtxExtension(Extension *extension)
{
    if (extension->module != PAYLOAD_MODULE || !extension->segment_count)
        return 0;
    const ExtensionSegment *segment = &extension->segments[0];
    if (segment->slot_count > PAYLOAD_SCHEMA_REGISTER)
        segment->slots[PAYLOAD_SCHEMA_REGISTER] = (intptr_t)register_schema;
    if (segment->slot_count > PAYLOAD_RANGE_POP) {
        segment->slots[PAYLOAD_RANGE_PUSH] = (intptr_t)push_payload;
        segment->slots[PAYLOAD_RANGE_POP] = (intptr_t)pop_payload;
    }
    return 1;
}
