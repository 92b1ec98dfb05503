#include "model/serving_labels.h"

#include "base/text.h"
#include "base/value.h"

#include <stdlib.h>
#include <string.h>

/* With this limit, the sum of a label's numbers fits 64 bits. */
enum {
    MOST_DIGITS = 17,
    CLASSES_IN_A_DOUBLING = 4
};

const char *const step_kind_names[STEP_KIND_COUNT + 1] = {"training", "evaluation", "prefill", "decode",
                                                          "mixed"};
const char *const engine_names[ENGINE_COUNT] = {"none",   "generate",     "vllm",
                                                "sglang", "tensorrt-llm", "other"};

/* The requests of a batch that are in prefill, or those in decode. */
typedef struct {
    int64_t requests, tokens, keys, tokens_squared, products;
} BatchPart;

static const BatchPart unknown_part = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};

static bool read_number(const char **at, int64_t *number)
{
    size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    *number = strtoll(*at, NULL, 10);
    *at += digits;
    return true;
}

/* The number after a key such as " bs=", or `otherwise`. */
static int64_t field(const char *text, const char *key, int64_t otherwise)
{
    const char *at = strstr(text, key);
    int64_t number;
    return at && text_skip(&at, key) && read_number(&at, &number) ? number : otherwise;
}

static int64_t sum_of(int64_t a, int64_t b)
{
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

/* In prefill, the causal mask hides half of the pairs among a request's own new tokens. */
static void join_parts(ServingLabel *label, BatchPart prefill, BatchPart decode)
{
    static const BatchPart empty = {0};
    prefill = prefill.requests == 0 ? empty : prefill;
    decode = decode.requests == 0 ? empty : decode;
    label->kind = prefill.requests == 0 ? STEP_DECODE : decode.requests == 0 ? STEP_PREFILL : STEP_MIXED;
    label->requests = sum_of(prefill.requests, decode.requests);
    label->decode_requests = decode.requests;
    label->tokens = sum_of(prefill.tokens, decode.tokens);
    label->keys = sum_of(prefill.keys, decode.keys);
    label->pairs = sum_of(prefill.products, decode.products);
    if (label->pairs != UNKNOWN)
        label->pairs = value_max(label->pairs - value_max(prefill.tokens_squared, 0) / 2, 0);
}

static bool read_vllm_part(const char **at, const char *heading, BatchPart *part)
{
    *part = unknown_part;
    if (!text_skip(at, heading) || !read_number(at, &part->requests) || !text_skip(at, "("))
        return false;
    bool is_detailed = text_skip(at, "sq");
    if (!read_number(at, &part->tokens))
        return false;
    if (is_detailed && !(text_skip(at, "sk") && read_number(at, &part->keys) && text_skip(at, "sqsq") &&
                         read_number(at, &part->tokens_squared) && text_skip(at, "sqsk") &&
                         read_number(at, &part->products)))
        part->keys = part->products = UNKNOWN;
    *at = strchrnul(*at, ')');
    return text_skip(at, ")");
}

static bool read_vllm(const char *at, ServingLabel *label)
{
    int64_t tokens;
    BatchPart prefill, decode;
    if ((read_number(&at, &tokens) && !text_skip(&at, "_")) || !read_vllm_part(&at, "context_", &prefill) ||
        !read_vllm_part(&at, "_generation_", &decode))
        return false;
    label->engine = ENGINE_VLLM;
    join_parts(label, prefill, decode);
    return true;
}

/* The passes of a draft model, and those of an idle rank, are not steps. */
static bool read_sglang(const char *at, ServingLabel *label)
{
    int64_t requests = field(at, " bs=", 0);
    BatchPart prefill = {field(at, " c=", UNKNOWN), field(at, " c_sq=", UNKNOWN),
                         field(at, " c_sk=", UNKNOWN), field(at, " c_sqsq=", UNKNOWN),
                         field(at, " c_sqsk=", UNKNOWN)};
    BatchPart decode = {field(at, " g=", UNKNOWN), field(at, " g_sq=", UNKNOWN), field(at, " g_sk=", UNKNOWN),
                        UNKNOWN, field(at, " g_sqsk=", UNKNOWN)};
    label->is_speculative = text_skip(&at, "VERIFY") || text_skip(&at, "TARGET_VERIFY");
    if (label->is_speculative || text_skip(&at, "DECODE")) {
        prefill.requests = 0;
        decode.requests = requests;
        decode.tokens = decode.tokens == UNKNOWN && !label->is_speculative ? requests : decode.tokens;
    } else if (text_skip(&at, "EXTEND") || text_skip(&at, "SPLIT_PREFILL")) {
        prefill.requests = requests;
        decode.requests = 0;
    } else if (!text_skip(&at, "MIXED")) {
        return false;
    }
    label->engine = ENGINE_SGLANG;
    join_parts(label, prefill, decode);
    label->requests = requests;
    label->tokens = field(at, " toks=", label->tokens);
    return true;
}

/* Some versions give no number, and some no tokens. */
static bool read_tensorrt_llm(const char *at, ServingLabel *label)
{
    BatchPart prefill = unknown_part, decode = unknown_part;
    if ((text_skip(&at, " ") && !read_number(&at, &label->number)) || !text_skip(&at, ": ") ||
        !read_number(&at, &prefill.requests) || !text_skip(&at, " ctx reqs, ") ||
        !read_number(&at, &decode.requests))
        return false;
    if (text_skip(&at, " ctx tokens, ")) {
        prefill.tokens = decode.requests;
        if (!read_number(&at, &decode.requests))
            return false;
    }
    decode.tokens = decode.requests;
    label->engine = ENGINE_TENSORRT_LLM;
    join_parts(label, prefill, decode);
    return text_skip(&at, " gen reqs");
}

static Engine engine_in(const char *text)
{
    const char *at = strstr(text, " engine=");
    for (Engine engine = ENGINE_GENERATE; at && engine < ENGINE_OTHER; engine++)
        if (text_starts_with(at + strlen(" engine="), engine_names[engine]))
            return engine;
    return ENGINE_OTHER;
}

static bool read_own(const char *at, ServingLabel *label)
{
    if ((text_skip(&at, " ") && !read_number(&at, &label->number)) || !text_skip(&at, ":"))
        return false;
    BatchPart prefill = unknown_part, decode = unknown_part;
    prefill.requests = field(at, " prefill_requests=", 0);
    prefill.tokens = field(at, " prefill_tokens=", UNKNOWN);
    decode.requests = field(at, " decode_requests=", 0);
    decode.tokens = field(at, " decode_tokens=", decode.requests);
    join_parts(label, prefill, decode);
    label->engine = engine_in(at);
    label->new_requests = field(at, " new_requests=", UNKNOWN);
    label->graph_tokens = field(at, " graph_tokens=", UNKNOWN);
    label->keys = field(at, " keys=", UNKNOWN);
    label->pairs = field(at, " pairs=", UNKNOWN);
    label->is_speculative = field(at, " speculative=", 0) > 0;
    return true;
}

bool serving_label_read(const char *name, ServingLabel *label)
{
    *label = (ServingLabel){.number = UNKNOWN, .new_requests = UNKNOWN, .graph_tokens = UNKNOWN};
    /* Nsight Systems can put the name of an NVTX domain first. */
    text_skip(&name, "TensorRT-LLM:");
    bool is_label = text_skip(&name, "execute_") ? read_vllm(name, label)
                    : text_skip(&name, "step[")  ? read_sglang(name, label)
                    : text_skip(&name, "[Executor] _forward_step")
                        ? read_tensorrt_llm(name, label)
                        : text_skip(&name, "serving step") && read_own(name, label);
    return is_label && label->requests > 0;
}

bool serving_is_label(const char *name)
{
    ServingLabel label;
    return strchr("es[T", *name) && serving_label_read(name, &label);
}

const char *serving_label_pattern(Engine engine)
{
    return engine == ENGINE_VLLM           ? "execute_*_generation_*"
           : engine == ENGINE_SGLANG       ? "step[*"
           : engine == ENGINE_TENSORRT_LLM ? "*_forward_step*"
                                           : "serving step*";
}

SizeClass serving_size_class(const ServingLabel *label)
{
    int64_t size = label->kind == STEP_DECODE ? label->requests : label->tokens, width = 1;
    if (size <= 0)
        return (SizeClass){size, size};
    while (size > width * 2 * CLASSES_IN_A_DOUBLING)
        width *= 2;
    int64_t most = (size + width - 1) / width * width;
    return (SizeClass){most - width + 1, most};
}
