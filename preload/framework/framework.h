/* The functions that the recorder exports for the Python shim and its C++ adapter. All three are released
 * together, so this interface need not stay compatible. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The texts that describe an operator's inputs; see KspanSignature. */
typedef struct {
    const char *shapes, *values, *types, *strides;
} KernspanInputs;

int kernspan_framework_is_light(void);
void kernspan_framework_note(const char *sentence);
void kernspan_framework_set_rank(int32_t rank, int32_t world_size);
void kernspan_framework_attach(const char *name_and_version);
void kernspan_framework_watch_tensors(int watch);

/* These write KspanTensorKind, KspanMemoryNeeds, KspanPythonExit and KspanGlooGroup. */
void kernspan_framework_tensor_kind(uint64_t address, uint32_t kind, const char *module);
void kernspan_framework_memory_needs(int64_t free_bytes, int64_t limit_bytes, int64_t parameter_bytes,
                                     int64_t gradient_bytes, int64_t optimizer_bytes);
void kernspan_framework_python_exits(uint32_t uncaught, const char *texts, uint64_t length);
void kernspan_framework_define_gloo_group(uint32_t size, const char *name, const char *members);

/* Makes this process a helper of that one. */
void kernspan_framework_work_for(int parent);

/* Call this before the program uses CUPTI in a way that bypasses the recorder's wrappers. */
void kernspan_framework_hand_over_cupti(void);

/* Call these before and after a backward pass whose operators are not recorded. See intercept/autograd.h. */
void kernspan_framework_backward_begins(void);
void kernspan_framework_backward_ends(void);

/* Returns the window's serial number. It is odd while the process is recording, and changes whenever a window
 * opens or closes. */
uint32_t kernspan_framework_window(void);

/* They are recorded in a window, and during the capture of a graph. */
int kernspan_framework_records_operators(void);

/* Both functions return the id of the definition, or 0 if the trace has no room for a new one.
 * kernspan_framework.h explains the fields. Pass an `id` of 0 to define a new module. A signature with a
 * nonzero `key` can be looked up by that key, until the process forks. `inputs` may be NULL. */
uint32_t kernspan_framework_define_module(uint32_t id, uint32_t parent, int64_t parameters, const char *name,
                                          const char *class_name);
uint32_t kernspan_framework_define_signature(uint64_t key, uint32_t module, uint32_t flags, int64_t macs,
                                             int64_t flops, const char *name, const KernspanInputs *inputs);
uint32_t kernspan_framework_find_signature(uint64_t key);

/* Returns whether there are so many signatures that new ones should leave out their inputs. */
int kernspan_framework_is_crowded(void);

/* Returns whether an operator's formulas need the values of its inputs. */
int kernspan_framework_needs_values(const char *name);

void kernspan_framework_define_graph(int of_backward, const char *name);
void kernspan_framework_define_node(uint32_t index, const uint32_t *edges, uint32_t edge_count,
                                    const char *name, const char *parameter, const char *saved);

/* A token is any address that identifies a range. kernspan_framework_end() closes the last range that this
 * thread opened with the same token. */
void kernspan_framework_begin_operator(const void *token, uint32_t signature, uint32_t link);
void kernspan_framework_begin_range(const void *token, int kind, const char *name);
void kernspan_framework_end(const void *token);

/* If the signature passed at the end is not 0, it replaces the one that the call began with. */
void kernspan_framework_begin_module(uint32_t signature);
void kernspan_framework_end_module(uint32_t signature);

/* Returns the PyMethodDef for "begin_module", "end_module" or "on_collection". Returns NULL if Python was
 * loaded after the recorder. */
const void *kernspan_framework_find_builtin(const char *name);

/* The shim calls this when a step begins, so that --steps can open or close the window. */
void kernspan_framework_step_begins(int64_t number);
/* `label` is that of a serving step, or NULL. */
void kernspan_framework_step_found(uint32_t cause, int64_t number, uint64_t start_ns, uint64_t end_ns,
                                   const char *label);
void kernspan_framework_engine_found(void);
void kernspan_framework_evaluation_found(int64_t number, uint64_t start_ns, uint64_t end_ns);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
