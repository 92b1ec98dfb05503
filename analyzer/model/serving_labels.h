/* Reads the names that serving engines give to their steps. Each of these describes a batch in which one
 * request computes 100 tokens of its prompt, and two decode:
 *
 *     vLLM           execute_context_1(100)_generation_2(2)
 *     vLLM, detailed execute_102_context_1(sq100sk100sqsq10000sqsk10000)_generation_2(sq2sk80sqsq2sqsk80)
 *     SGLang         step[MIXED bs=3]
 *     TensorRT-LLM   [Executor] _forward_step 7: 1 ctx reqs, 100 ctx tokens, 2 gen reqs
 *     kernspan       serving step 7: prefill_requests=1 prefill_tokens=100 decode_requests=2 decode_tokens=2
 *
 * The detailed form has sums over the requests: of the query's length, of the key's length, of the first
 * squared, and of the product of both. Paged attention gets the whole cache as its input, so only those tell
 * how much it computes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Summaries store these numbers. */
typedef enum {
    STEP_TRAINING,
    STEP_EVALUATION,
    STEP_PREFILL,
    STEP_DECODE,
    STEP_MIXED,
    STEP_KIND_COUNT /* also stands for a kind that is not known */
} StepKind;

typedef enum {
    ENGINE_NONE,
    ENGINE_GENERATE, /* Hugging Face's generate() */
    ENGINE_VLLM,
    ENGINE_SGLANG,
    ENGINE_TENSORRT_LLM,
    ENGINE_OTHER,
    ENGINE_COUNT
} Engine;

/* These are stored in summaries. The name of STEP_KIND_COUNT is NULL. */
extern const char *const step_kind_names[STEP_KIND_COUNT + 1];
extern const char *const engine_names[ENGINE_COUNT];

/* A number that the label does not give is UNKNOWN. */
typedef struct {
    Engine engine;
    StepKind kind;
    int64_t number;
    int64_t requests, tokens; /* the tokens that the step computes */
    int64_t decode_requests;
    int64_t new_requests; /* those that were in no earlier step */
    int64_t graph_tokens; /* the captured size that the batch was padded to */
    int64_t keys, pairs;  /* the tokens that attention reads, and its pairs of a query and a key */
    bool is_speculative;  /* a request may gain several tokens */
} ServingLabel;

/* Returns false if the name is no label, or that of a batch with no request. */
bool serving_label_read(const char *name, ServingLabel *label);
bool serving_is_label(const char *name);

/* A pattern for --step-at that matches the engine's own labels. */
const char *serving_label_pattern(Engine engine);

/* Steps of one kind whose sizes are in one class do about the same work. A decode's size is its requests, and
 * any other step's is its tokens. Each size up to 8 is a class, and above that each doubling has four: 9-10,
 * 11-12, 13-14, 15-16, 17-20 and so on. Both bounds are UNKNOWN if the size is. */
typedef struct {
    int64_t least, most;
} SizeClass;

SizeClass serving_size_class(const ServingLabel *label);
