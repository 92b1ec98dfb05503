# `make gpu-check` checks the recorder on a real GPU. For a machine that cannot build, run `make gpu-check-build`
# elsewhere, copy the tree, and run tests/gpu/check there.

GPU_PROGRAMS := $(BUILD)/tests/programs
CARRIED_LIBRARIES := $(BUILD)/tests/gpu/libraries

$(BUILD)/obj/tests/gpu/%.o $(BUILD)/tidy/tests/gpu/%: PART_FLAGS = $(CUDA_INCLUDES)
# Only gpu-check needs cuBLAS, so without its header there is nothing to lint against.
ifeq ($(wildcard $(CUDA_ROOT)/include/cublas_v2.h),)
$(BUILD)/tidy/tests/gpu/gemm.c.ok:
	@echo "not linted, for want of cuBLAS: tests/gpu/gemm.c"
endif

$(GPU_PROGRAMS)/gemm: $(BUILD)/obj/tests/gpu/gemm.o
	@mkdir -p $(@D)
	$(LINK) $^ $(SHARED_RUNTIME) $(call toolkit_library,cublas) -o $@

# As a user builds it, which links the runtime statically.
$(GPU_PROGRAMS)/workloads-plain: tests/programs/workloads.cu $(wildcard tests/programs/*.h tests/programs/*.cuh)
	@mkdir -p $(@D)
	$(NVCC) -Iinclude $(addprefix -L,$(CUDA_LIBRARY_FOLDERS)) $< -o $@

# What the command links, and the libunwind that the recorder opens, less the C library.
$(CARRIED_LIBRARIES): $(BUILD)/bin/kernspan
	rm -rf $@ && mkdir -p $@
	ldd $< $(realpath $(shell $(CC) -print-file-name=libunwind.so.8)) | \
	    awk '$$2 == "=>" && $$1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $$3 }' | sort -u | xargs cp -L -t $@
	cp -L $(shell $(CC) -print-file-name=libunwind.so.8) $@

.PHONY: gpu-check-build
gpu-check-build: all simulator test-programs $(addprefix $(GPU_PROGRAMS)/,gemm workloads-plain) $(CARRIED_LIBRARIES)

gpu-check: gpu-check-build
	tests/gpu/check
