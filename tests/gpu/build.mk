# `make gpu-check` checks the recorder on a real GPU. For a machine that cannot build, run `make gpu-check-build`
# elsewhere, copy the files that docs/testing.md lists, and run tests/gpu/check there.

GPU_PROGRAMS := $(BUILD)/tests/programs
CARRIED_LIBRARIES := $(BUILD)/tests/gpu/libraries

$(BUILD)/obj/tests/gpu/%.o $(BUILD)/tidy/tests/gpu/%: PART_FLAGS = $(CUDA_INCLUDES) -fPIC
# Only gpu-check needs cuBLAS, so without its header there is nothing to lint against.
ifeq ($(wildcard $(CUDA_ROOT)/include/cublas_v2.h),)
$(BUILD)/tidy/tests/gpu/gemm.c.ok:
	@echo "not linted, because cuBLAS is missing: tests/gpu/gemm.c"
endif

$(GPU_PROGRAMS)/gemm: $(BUILD)/obj/tests/gpu/gemm.o
	@mkdir -p $(@D)
	$(LINK) $^ $(SHARED_RUNTIME) $(call toolkit_library,cublas) -o $@

# Built with nvcc's defaults, as a user would build it. This links the runtime statically.
$(GPU_PROGRAMS)/workloads-plain: tests/programs/workloads.cu $(wildcard tests/programs/*.h tests/programs/*.cuh)
	@mkdir -p $(@D)
	$(NVCC) -Iinclude $(addprefix -L,$(CUDA_LIBRARY_FOLDERS)) $< -o $@

$(BUILD)/tests/gpu/libcupti_log.so: $(BUILD)/obj/tests/gpu/cupti_log.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

# Copies of the libraries that the command links and of the libunwind that the recorder opens, except the C
# library. Each has its own folder, so that a machine can use only those that it lacks.
UNWIND_LIBRARY = $(shell $(CC) -print-file-name=libunwind.so.8)
$(CARRIED_LIBRARIES): $(BUILD)/bin/kernspan
	rm -rf $@
	for library in $(UNWIND_LIBRARY) $$(ldd $< $(UNWIND_LIBRARY) | \
	    awk '$$2 == "=>" && $$1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $$3 }'); do \
	    install -D $$library $@/$${library##*/}/$${library##*/} || exit; \
	done

test-programs: $(BUILD)/tests/gpu/libcupti_log.so $(CARRIED_LIBRARIES)

.PHONY: gpu-check-build
gpu-check-build: all simulator test-programs $(GPU_PROGRAMS)/workloads-plain \
    $(if $(wildcard $(CUDA_ROOT)/include/cublas_v2.h),$(GPU_PROGRAMS)/gemm)

# OUTPUT names the folder for the archive.
gpu-check: gpu-check-build
	tests/gpu/check $(if $(OUTPUT),--output '$(OUTPUT)')
