/* The fix for each cause of a failed allocation. */
#include "analysis/findings/wording.h"
#include "analysis/memory/diagnosis.h"

static const char *model_advice(const Diagnosis *failure)
{
    int64_t room = value_max(failure->usable_bytes, 0),
            state = value_max(failure->of_kinds[MEMORY_OPTIMIZER], 0);
    if (state > 0 && diagnosis_model_bytes(failure) - state / 4 * 3 < room - room / 10)
        return "Use an optimizer with less state (8-bit Adam, Adafactor or SGD), train in bfloat16 or only a "
               "part of the model (LoRA), or shard it over several GPUs with FSDP.";
    if (failure->has_backward > 0)
        return "Train in bfloat16 or only a part of the model (LoRA), or shard it over several GPUs with "
               "FSDP.";
    return "Load the weights in bfloat16 or quantized, or divide the model among several GPUs.";
}

static const char *peak_advice(const Diagnosis *failure)
{
    Engine engine = cell_choice((Cell){.text = failure->engine}, engine_names, ENGINE_COUNT) % ENGINE_COUNT;
    if (diagnosis_exceeds_all(failure))
        return "Check the sizes at that line. If they are right, work on the data in chunks.";
    if (!diagnosis_is_of_pytorch(failure) || diagnosis_model_bytes(failure) == 0)
        return "Free or reuse buffers before this allocation, or work on less data at a time.";
    if (engine == ENGINE_GENERATE)
        return "Generate for fewer prompts at a time, or fewer tokens, or quantize or offload the cache.";
    if (engine != ENGINE_NONE)
        return "Leave more room beside the KV cache: lower --gpu-memory-utilization in vLLM or "
               "--mem-fraction-static in SGLang, or the number of tokens in a batch.";
    if (diagnosis_is_in(failure, EVENT_OPTIMIZATION) && failure->holder_is_optimizer > 0)
        return "The optimizer makes temporary copies of all parameters at once. Pass fused=True or "
               "foreach=False to it. A smaller batch will not help.";
    if (failure->of_kinds[MEMORY_OTHER] / 2 > failure->of_kinds[MEMORY_ACTIVATIONS] &&
        failure->of_kinds[MEMORY_OTHER] > failure->allocated_bytes / 5)
        return "Little of this memory is activations. Keep data sets, checkpoints and copies of the model on "
               "the CPU; --view alive_at_peak lists what is on the GPU. If it is the batch itself, use a "
               "smaller one.";
    if (failure->has_backward <= 0 || diagnosis_is_in(failure, EVENT_EVALUATION))
        return "Use a smaller batch. If no gradients are needed, also make sure that this code runs under "
               "torch.no_grad() or torch.inference_mode().";
    return "Use a smaller batch or shorter sequences, and accumulate gradients to keep the batch size. Or "
           "keep fewer activations, with torch.utils.checkpoint or autocast.";
}

static const char *leak_advice(const Diagnosis *failure)
{
    if (!diagnosis_is_of_pytorch(failure))
        return "Free what that line allocates in each step, or allocate it once before the loop.";
    if (failure->concatenates > 0)
        return CONCATENATION_ADVICE;
    if (failure->leaks_parameters > 0)
        return "Earlier models are still on the GPU. Delete them and their optimizers, or move them to the "
               "CPU, before you make the next.";
    if (failure->has_backward <= 0 || diagnosis_is_in(failure, EVENT_EVALUATION))
        return "Move results that you collect to the CPU. A stored output also keeps its activations, so "
               "evaluate under torch.no_grad(). If you add up losses, call backward() on each instead.";
    return "Stop keeping that memory from step to step. " LEAK_ADVICE
           " If you add up losses, call backward() on each instead.";
}

static const char *advice_for_cause(const Diagnosis *failure)
{
    switch (diagnosis_cause(failure)) {
    case SHORTAGE_MODEL:
        return model_advice(failure);
    case SHORTAGE_PEAK:
        return peak_advice(failure);
    case SHORTAGE_LEAK:
        return leak_advice(failure);
    case SHORTAGE_FRAGMENTATION:
        if (failure->bypasses_cache > 0)
            return "Call torch.cuda.empty_cache() before this call.";
        return "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, which lets the free parts join.";
    case SHORTAGE_OUTSIDE:
        if (diagnosis_blames_own_process(failure))
            return "Free that memory, or make the library that holds it take less. JAX, TensorFlow and CuPy "
                   "keep pools of their own.";
        return "See with nvidia-smi what else uses the GPU. Stop it, or choose a free GPU with "
               "CUDA_VISIBLE_DEVICES. In a job of several ranks, check that each selects its own GPU.";
    default:
        return "Record the run from its start, with kernspan record and without --light. For a snapshot, "
               "call torch.cuda.memory._record_memory_history() before the model is made.";
    }
}

char *diagnosis_advice(const Diagnosis *failure)
{
    FailureOutcome outcome = diagnosis_outcome(failure);
    const char *batch = diagnosis_cause(failure) != SHORTAGE_MODEL ? ""
                        : diagnosis_room_for_step(failure) > 0 ? " Otherwise only a very small batch can fit."
                                                               : " A smaller batch will not help.";
    return memory_format(
        "%s%s%s%s%s", outcome == OUTCOME_UNHANDLED ? "Check what the call returns. " : "",
        advice_for_cause(failure), batch,
        failure->limit_bytes != UNKNOWN ? " Or raise the limit of set_per_process_memory_fraction()." : "",
        outcome == OUTCOME_CAUGHT ? " If the program expects the error, nothing needs to change." : "");
}
