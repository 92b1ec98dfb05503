#include "model/attributes.h"

const Attribute detail_attributes[] = {
    {"shape", ATTRIBUTE_NAME, offsetof(HostDetail, shape)},
    {"types", ATTRIBUTE_NAME, offsetof(HostDetail, types)},
    {"strides", ATTRIBUTE_NAME, offsetof(HostDetail, strides)},
    {"inputs", ATTRIBUTE_NAME, offsetof(HostDetail, values)},
    {"source", ATTRIBUTE_NAME, offsetof(HostDetail, source)},
    {"module", ATTRIBUTE_MODULE, offsetof(HostDetail, module)},
    {"on_stream", ATTRIBUTE_STREAM, offsetof(HostDetail, stream)},
    {"awaited", ATTRIBUTE_ID, offsetof(HostDetail, awaited)},
    {"communicator", ATTRIBUTE_NAME, offsetof(HostDetail, communicator)},
    {"collective", ATTRIBUTE_NAME, offsetof(HostDetail, collective)},
    {"collective_id", ATTRIBUTE_AMOUNT, offsetof(HostDetail, collective_id)},
    {"members", ATTRIBUTE_NAME, offsetof(HostDetail, members)},
    {"group_rank", ATTRIBUTE_SMALL, offsetof(HostDetail, group_rank)},
    {"group_size", ATTRIBUTE_SMALL, offsetof(HostDetail, group_size)},
    {"peer", ATTRIBUTE_SMALL, offsetof(HostDetail, peer)},
    {"source_peer", ATTRIBUTE_SMALL, offsetof(HostDetail, source_peer)},
    {"message_bytes", ATTRIBUTE_AMOUNT, offsetof(HostDetail, bytes)},
    {"error", ATTRIBUTE_NAME, offsetof(HostDetail, error)},
    {"macs", ATTRIBUTE_AMOUNT, offsetof(HostDetail, macs)},
    {"flops", ATTRIBUTE_AMOUNT, offsetof(HostDetail, flops)},
    {0},
};

const Attribute run_attributes[] = {
    {"alive_ns", ATTRIBUTE_AMOUNT, offsetof(RunInfo, alive_ns)},
    {"python_exit_ns", ATTRIBUTE_AMOUNT, offsetof(RunInfo, python_exit_ns)},
    {"uncaught", ATTRIBUTE_ID, offsetof(RunInfo, uncaught)},
    {"exception", ATTRIBUTE_NAME, offsetof(RunInfo, exception)},
    {"exception_source", ATTRIBUTE_NAME, offsetof(RunInfo, exception_source)},
    {"own_exit_code", ATTRIBUTE_AMOUNT, offsetof(RunInfo, own_exit_code)},
    {"format", ATTRIBUTE_NAME, offsetof(RunInfo, format)},
    {"command", ATTRIBUTE_NAME, offsetof(RunInfo, command)},
    {"device_timing", ATTRIBUTE_NAME, offsetof(RunInfo, device_timing)},
    {"recording_options", ATTRIBUTE_NAME, offsetof(RunInfo, recording_options)},
    {"driver_version", ATTRIBUTE_NAME, offsetof(RunInfo, driver_version)},
    {"cupti_version", ATTRIBUTE_NAME, offsetof(RunInfo, cupti_version)},
    {"framework", ATTRIBUTE_NAME, offsetof(RunInfo, framework)},
    {0},
};

const Attribute device_attributes[] = {
    {"text", ATTRIBUTE_NAME, offsetof(Device, name)},
    {"vendor", ATTRIBUTE_AMOUNT, offsetof(Device, vendor)},
    {"compute_major", ATTRIBUTE_AMOUNT, offsetof(Device, compute_major)},
    {"compute_minor", ATTRIBUTE_AMOUNT, offsetof(Device, compute_minor)},
    {"multiprocessors", ATTRIBUTE_AMOUNT, offsetof(Device, multiprocessors)},
    {"clock_hz", ATTRIBUTE_AMOUNT, offsetof(Device, clock_hz)},
    {"threads_per_multiprocessor", ATTRIBUTE_AMOUNT, offsetof(Device, limits.threads)},
    {"blocks_per_multiprocessor", ATTRIBUTE_AMOUNT, offsetof(Device, limits.blocks)},
    {"registers_per_multiprocessor", ATTRIBUTE_AMOUNT, offsetof(Device, limits.registers)},
    {"shared_bytes_per_multiprocessor", ATTRIBUTE_AMOUNT, offsetof(Device, limits.shared_bytes)},
    {"reserved_shared_bytes_per_block", ATTRIBUTE_AMOUNT, offsetof(Device, limits.reserved_shared_bytes)},
    {"memory_bytes", ATTRIBUTE_AMOUNT, offsetof(Device, memory_bytes)},
    {"cache_bytes", ATTRIBUTE_AMOUNT, offsetof(Device, cache_bytes)},
    {"peak_bytes_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_bytes_per_second)},
    {"peak_fp64_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_FP64])},
    {"peak_fp32_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_FP32])},
    {"peak_tf32_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_TF32])},
    {"peak_fp16_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_FP16])},
    {"peak_bf16_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_BF16])},
    {"peak_fp8_flops_per_second", ATTRIBUTE_AMOUNT, offsetof(Device, peak_flops_per_second[PRECISION_FP8])},
    {0},
};

const Attribute frame_attributes[] = {
    {"function", ATTRIBUTE_NAME, offsetof(StackFrame, function)},
    {"file", ATTRIBUTE_NAME, offsetof(StackFrame, file)},
    {"line", ATTRIBUTE_ID, offsetof(StackFrame, line)},
    {"binary", ATTRIBUTE_NAME, offsetof(StackFrame, binary)},
    {0},
};

const Attribute module_attributes[] = {
    {"module_name", ATTRIBUTE_NAME, offsetof(Module, name)},
    {"class", ATTRIBUTE_NAME, offsetof(Module, class_name)},
    {"parent", ATTRIBUTE_MODULE, offsetof(Module, parent)},
    {"parameters", ATTRIBUTE_AMOUNT, offsetof(Module, parameters)},
    {0},
};

const Attribute node_attributes[] = {
    {"function", ATTRIBUTE_NAME, offsetof(AutogradNode, name)},
    {"parameter", ATTRIBUTE_NAME, offsetof(AutogradNode, parameter)},
    {"saved", ATTRIBUTE_NAME, offsetof(AutogradNode, saved)},
    {0},
};

const Attribute label_attributes[] = {
    {"owner", ATTRIBUTE_NAME, offsetof(MemoryLabel, owner)},
    {"module_name", ATTRIBUTE_NAME, offsetof(MemoryLabel, module)},
    {"call_site", ATTRIBUTE_SMALL, offsetof(MemoryLabel, call_site)},
    {"kind", ATTRIBUTE_ID, offsetof(MemoryLabel, kind)},
    {0},
};

const Attribute allocator_attributes[] = {
    {"time_ns", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, time_ns)},
    {"requested_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, requested_bytes)},
    {"allocated_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, totals[POOL_ALLOCATED])},
    {"reserved_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, totals[POOL_RESERVED])},
    {"largest_free_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, largest_free_bytes)},
    {"device_free_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, device_free_bytes)},
    {"limit_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, limit_bytes)},
    {"parameter_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, needed_bytes[MEMORY_PARAMETERS])},
    {"gradient_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, needed_bytes[MEMORY_GRADIENTS])},
    {"optimizer_bytes", ATTRIBUTE_AMOUNT, offsetof(AllocatorState, needed_bytes[MEMORY_OPTIMIZER])},
    {"place", ATTRIBUTE_NAME, offsetof(AllocatorState, place)},
    {"label", ATTRIBUTE_ID, offsetof(AllocatorState, label)},
    {"source", ATTRIBUTE_ID, offsetof(AllocatorState, source)},
    {0},
};

const char *const memory_source_names[] = {[MEMORY_FRAMEWORK_ALLOCATED] = "framework",
                                           [MEMORY_FRAMEWORK_RESERVED] = "framework_pool",
                                           [MEMORY_DRIVER] = "driver"};

#define PROBLEM_NAME(constant, name, meaning) name,
const char *const health_problem_names[] = {HEALTH_PROBLEMS(PROBLEM_NAME)};

static uint32_t absent(AttributeForm form)
{
    return form == ATTRIBUTE_NAME || form == ATTRIBUTE_ID ? 0 : UINT32_MAX;
}

int64_t attribute_get(const Attribute *attribute, const void *record)
{
    const void *field = (const char *)record + attribute->offset;
    if (attribute->form == ATTRIBUTE_AMOUNT)
        return *(const int64_t *)field;
    uint32_t value = *(const uint32_t *)field;
    return value == absent(attribute->form) ? UNKNOWN : value;
}

void attribute_set(const Attribute *attribute, void *record, int64_t value, const Trace *trace)
{
    void *field = (char *)record + attribute->offset;
    if (attribute->form == ATTRIBUTE_AMOUNT) {
        *(int64_t *)field = value < 0 ? UNKNOWN : value;
        return;
    }
    const size_t limits[] = {[ATTRIBUTE_NAME] = names_limit(&trace->names),
                             [ATTRIBUTE_SMALL] = (size_t)INT32_MAX + 1,
                             [ATTRIBUTE_ID] = (size_t)UINT32_MAX + 1,
                             [ATTRIBUTE_STREAM] = trace->streams.count,
                             [ATTRIBUTE_MODULE] = trace->framework.modules.count};
    *(uint32_t *)field =
        (uint64_t)value < limits[attribute->form] ? (uint32_t)value : absent(attribute->form);
}
