#include "model/language.h"

#include "base/text.h"

const char *const language_names[LANGUAGE_COUNT] = {"pytorch", "cpp", "unknown"};

/* Nsight Systems does not record the framework, but PyTorch's operators and kernels have typical names. */
static bool has_pytorch_names(const Model *model)
{
    for (NameId name = 0; name < names_limit(&model->trace->names); name++)
        if (model_name_is(model, name, NAME_ATEN) ||
            (model->name_types[name] == 0 && strstr(model_name(model, name), "at::native::")))
            return true;
    return false;
}

static bool uses_pytorch(const Model *model)
{
    const RunInfo *run = &model->trace->run;
    return text_equal(model_name(model, run->format), "pytorch") || trace_is_snapshot(model->trace) ||
           model->trace->flight.is_present || text_starts_with(model_name(model, run->framework), "torch") ||
           has_pytorch_names(model);
}

/* kernspan and Nsight Systems record any CUDA program, so no sign of a framework or of Python means C++. */
static bool calls_cuda_itself(const Model *model)
{
    const RunInfo *run = &model->trace->run;
    const char *format = model_name(model, run->format), *command = model_name(model, run->command);
    bool is_python = strstr(command, "python") || strstr(command, ".py");
    return (run->is_native || text_equal(format, "nsys")) && run->framework == NO_NAME && !is_python;
}

Language model_language(const Model *model)
{
    if (uses_pytorch(model))
        return LANGUAGE_PYTORCH;
    return calls_cuda_itself(model) ? LANGUAGE_CPP : LANGUAGE_UNKNOWN;
}
