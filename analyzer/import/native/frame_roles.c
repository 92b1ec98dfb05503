#include "import/native/frame_roles.h"

#include "base/cpp_names.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/stack_tables.h"

#include <stdlib.h>

#define MATCHES(patterns, text) text_matches_any(patterns, COUNT_OF(patterns), text)

CodeRole role_of_binary(const char *path)
{
    static const char *const system[] = {
        "libkernspan*", "libcuda.so*", "libcudart*", "libcupti*",  "libc.so*",   "libc-2*",  "libpthread*",
        "libdl*",       "ld-linux*",   "ld-2*",      "libstdc++*", "libgcc_s*",  "libgomp*", "libomp*",
        "libiomp*",     "libasan*",    "libtsan*",   "libffi*",    "libpython*", "python",   "python3*",
        "_ctypes.*",    "linux-vdso*", "libmpi.so*", "libmpi_*",   "libmpich*"};
    static const char *const vendor[] = {"libcublas*",   "libcudnn*",   "libcufft*",    "libcusparse*",
                                         "libcusolver*", "libcurand*",  "libcutensor*", "libnccl*",
                                         "libnpp*",      "libnvinfer*", "libnvjpeg*",   "libnvshmem*"};
    const char *name = text_file_name(path);
    /* NVIDIA's Python bindings only forward calls. */
    if (strstr(path, "-packages/cuda/") || MATCHES(system, name))
        return CODE_SYSTEM;
    return MATCHES(vendor, name) ? CODE_VENDOR : CODE_PROGRAM;
}

/* A function that is inlined may lack its namespace, so its file counts too. */
CodeRole role_of_function(const char *function, const char *file)
{
    static const char *const system[] = {
        "std::*",        "__gnu_cxx::*",    "_start",         "libcudart_static_*",
        "pybind11*",     "nanobind*",       "__nv_*",         "(anonymous namespace)::__nv_*",
        "cudaMalloc*<*", "cudaHostAlloc<*", "cudaMallocHost", "cudaEventCreate",
        "cudaFunc*<*",   "cudaOccupancy*<*"};
    static const char *const system_files[] = {"*/include/c++/*", "*/cuda_runtime.h", "*/include/crt/*",
                                               "*.stub.c"};
    static const char *const templates[] = {"thrust::*",      "cub::*",           "cuda::*",
                                            "Kokkos::*",      "KokkosKernels::*", "KokkosBlas::*",
                                            "KokkosSparse::*"};
    if (MATCHES(system, function) || MATCHES(system_files, file))
        return CODE_SYSTEM;
    bool is_installed_header = strstr(file, "/include/") && is_library_path(file);
    return is_installed_header || MATCHES(templates, function) ||
                   text_starts_with(text_file_name(file), "Kokkos_")
               ? CODE_TEMPLATE
               : CODE_PROGRAM;
}

bool function_is_the_call(const char *function, const char *call)
{
    static const char *const generated[] = {
        "__device_stub_*", "*::__device_stub_*", "__wrapper__device_stub_*", "*::__wrapper__device_stub_*",
        "__cudaLaunch*",   "cudaLaunchKernel*"};
    size_t length = strlen(call);
    return MATCHES(generated, function) ||
           (strncmp(function, call, length) == 0 &&
            (!function[length] || function[length] == '<' || text_matches("_pt??", function + length)));
}

bool function_is_the_kernel(const char *function, const char *kernel)
{
    size_t length = strlen(function);
    for (const char *at = kernel; length && (at = strstr(at, function)); at++)
        if ((at == kernel || at[-1] == ' ' || at[-1] == ':') && (at[length] == '(' || !at[length]))
            return true;
    /* The debug information spells a template's arguments in its own way. */
    size_t kernel_length;
    const char *own = name_of_function(function, &length),
               *of_kernel = name_of_function(kernel, &kernel_length);
    return length > 0 && length == kernel_length && own[length] == '<' && of_kernel[length] == '<' &&
           memcmp(own, of_kernel, length) == 0;
}

/* Returns the name without what it has in angle brackets. The caller frees it. */
static char *without_template_arguments(const char *function)
{
    char *plain = memory_format("%s", function);
    size_t length = 0;
    int depth = 0;
    for (const char *at = function; *at; at++) {
        bool names_operator =
            length >= strlen("operator") && depth == 0 &&
            memcmp(plain + length - strlen("operator"), "operator", strlen("operator")) == 0;
        if (names_operator)
            for (; *at && strchr("<>=-", *at); at++)
                plain[length++] = *at;
        if (!*at)
            break;
        depth += *at == '<';
        if (depth == 0)
            plain[length++] = *at;
        depth -= *at == '>' && depth > 0;
    }
    plain[length] = '\0';
    return plain;
}

/* Cuts the last part off "a::b::c", and returns it. */
static const char *cut_last_part(char *name)
{
    char *colon = strrchr(name, ':');
    if (!colon || colon == name)
        return name;
    colon[-1] = '\0';
    return colon + 1;
}

bool function_wraps_memory(const char *function)
{
    static const char *const helpers[] = {"*alloc",   "*allocate",     "*free",           "*_new",
                                          "*_delete", "operator new*", "operator delete*"};
    static const char *const classes[] = {"*buffer*", "*buf",       "*array*",     "*vector*", "*tensor",
                                          "*memory",  "*allocator", "*allocation", "*ptr",     "*pointer",
                                          "*storage", "*pool",      "*arena"};
    char *plain = without_template_arguments(function), *name = text_lower_case(plain);
    const char *own = cut_last_part(name), *class_name = own == name ? "" : cut_last_part(name);
    bool constructs = strcmp(own + (*own == '~'), class_name) == 0;
    bool is_member_of_buffer = MATCHES(classes, class_name) || (constructs && strstr(function, ">::"));
    bool wraps = is_member_of_buffer || (!*class_name && MATCHES(helpers, own));
    free(name);
    free(plain);
    return wraps;
}

char *template_entry_name(const char *function, const char *file)
{
    static const char *const versions[] = {"::THRUST_", "::CUB_", "::_V_", "::__4"};
    char *name = without_template_arguments(function);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        char *version = strstr(name, versions[i]), *rest = version ? strstr(version + 2, "::") : NULL;
        if (rest)
            memmove(version, rest, strlen(rest) + 1);
    }
    const char *library = strstr(name, "::")         ? ""
                          : strstr(file, "/thrust/") ? "thrust::"
                          : strstr(file, "/cub/")    ? "cub::"
                          : strstr(file, "/Kokkos_") ? "Kokkos::"
                                                     : "";
    char *whole = memory_format("%s%s", library, name);
    free(name);
    return whole;
}
