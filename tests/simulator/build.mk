# The simulated device: test doubles of NVIDIA's libraries, built from the headers of CUDA 13. They share one
# device, libsimdevice.so. scripts/simulate puts their folder first on the loader's path.

SIMULATOR := $(BUILD)/tests/simulator
SIM_OBJ := $(BUILD)/obj/tests/simulator
SIM_DEVICE := $(SIMULATOR)/libsimdevice.so
CUDA_12 := $(wildcard build/cuda12/nvidia/cuda_runtime)
sim_objects = $(call objects_of,$(wildcard tests/simulator/$(1)/*.c))

$(SIM_OBJ)/%.o $(BUILD)/tidy/tests/simulator/%: PART_FLAGS = \
    -Itests/simulator -I$(SIM_OBJ) $(CUDA_INCLUDES) -fPIC -pthread -Wno-deprecated-declarations
# Parsing NVIDIA's headers takes most of the time, and writing their debug information most of the rest.
$(SIM_OBJ)/%.o: CFLAGS += -g1

# CUPTI's name for each callback id, from its own headers.
SIM_NAMES := $(SIM_OBJ)/runtime_names.inc $(SIM_OBJ)/driver_names.inc
$(SIM_OBJ)/device/calls.o $(BUILD)/tidy/tests/simulator/device/calls.c.ok: $(SIM_NAMES)
$(SIM_NAMES): $(SIM_OBJ)/%_names.inc:
	@mkdir -p $(@D)
	$(CC) $(CUDA_INCLUDES) -E -include cupti_$*_cbid.h -x c /dev/null | \
	    sed -nE 's/^ *(CUPTI_[A-Z]+_TRACE_CBID_(_*cu\w+)) *=.*/[\1] = "\2",/p' >$@

# The CUDA release that introduced each version of each driver function.
$(SIM_OBJ)/driver/symbols.o $(BUILD)/tidy/tests/simulator/driver/symbols.c.ok: $(SIM_OBJ)/driver_revisions.inc
$(SIM_OBJ)/driver_revisions.inc:
	@mkdir -p $(@D)
	sed -nE 's/.*\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\).*/{"\1", \2},/p' $(CUDA_ROOT)/include/cudaTypedefs.h | sort -u >$@

# Each API is compiled a second time for per-thread default streams, which renames the functions that take a
# stream. The other functions are then defined twice, and the linker keeps the first definition.
$(SIM_OBJ)/%.per-thread.o: tests/simulator/%.c
	@mkdir -p $(@D)
	$(COMPILE) -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c $< -o $@
SIM_WITHOUT_STREAMS := devices.o modules.o properties.o queries.o symbols.o tensor_maps.o virtual_memory.o
sim_both_ways = $(call sim_objects,$(1)) \
    $(patsubst %.o,%.per-thread.o,$(filter-out $(addprefix %/,$(SIM_WITHOUT_STREAMS)),$(call sim_objects,$(1))))
$(SIM_OBJ)/driver.o: $(call sim_both_ways,driver)
$(SIM_OBJ)/runtime.o: $(call sim_both_ways,runtime) $(SIM_OBJ)/driver.o
$(SIM_OBJ)/runtime-12.o: $(if $(CUDA_12),$(SIM_OBJ)/runtime/properties-12.o) $(SIM_OBJ)/runtime.o
$(SIM_OBJ)/driver.o $(SIM_OBJ)/runtime.o $(SIM_OBJ)/runtime-12.o:
	$(LD) -r -z muldefs $^ -o $@

$(SIM_OBJ)/runtime/properties-12.o: tests/simulator/runtime/properties.c
	$(COMPILE) -I$(CUDA_12)/include -c $< -o $@

# A client imports far more functions than it calls. So each double has a stub for every other function that
# NVIDIA's library exports, in the toolkit or in any wheel under build/. $(1) is the library, $(2) the error
# that the stubs return, and $(3) a pattern for their names.
NVIDIA_FOLDERS := $(CUDA_LIBRARY_FOLDERS) $(CUDA_12)/lib /usr/lib/*-linux-gnu build/*/lib/python*/site-packages/nvidia/*/lib
define stubs_of
$(SIM_OBJ)/stubs/$(1).c: tests/simulator/stubs $(4) $(sort $(realpath $(wildcard $(NVIDIA_FOLDERS:=/lib$(1).so.*))))
	@mkdir -p $$(@D)
	$$< $(2) '$(3)' $$(filter-out $$<,$$^) >$$@
endef
$(eval $(call stubs_of,cuda,801,cu[A-Z]\w+,$(SIM_OBJ)/driver_names.inc))
$(eval $(call stubs_of,cudart,801,(__)?cuda[A-Z]\w+))
$(eval $(call stubs_of,cupti,27,cupti[A-Z]\w+))
$(eval $(call stubs_of,cublas,15,cublas[A-Z]\w+))
$(eval $(call stubs_of,cublasLt,15,cublasLt[A-Z][a-z]\w+))
$(eval $(call stubs_of,cudnn,3000,cudnn[A-Z]\w+))
$(eval $(call stubs_of,nccl,5,nccl[A-Z]\w+))
$(SIM_OBJ)/stubs/%.o: $(SIM_OBJ)/stubs/%.c
	$(CC) -fPIC -c $< -o $@

# $(1) is what the library exports, and $(2) its version node. As in NVIDIA's libraries, internal calls cannot
# be intercepted (-Bsymbolic).
define link_double
@mkdir -p $(@D)
echo '$(2) { global: $(1); local: *; };' >$(SIM_OBJ)/$(@F).map
$(LINK) -shared -pthread $^ -o $@ -Wl,-soname,$(@F),-Bsymbolic,-z,defs,-z,nodelete,-rpath,'$$ORIGIN' \
    -Wl,--version-script=$(SIM_OBJ)/$(@F).map
endef

$(SIM_DEVICE): $(call sim_objects,device)
	$(call link_double,sim_*)
$(SIMULATOR)/libcuda.so.1: $(SIM_OBJ)/driver.o $(SIM_OBJ)/stubs/cuda.o $(SIM_DEVICE)
	$(call link_double,cu*)
$(SIMULATOR)/libcudart.so.13: $(SIM_OBJ)/runtime.o $(SIM_OBJ)/stubs/cudart.o $(SIM_DEVICE)
	$(call link_double,cuda*; __cuda*,$(@F))
$(SIMULATOR)/libcudart.so.12: $(SIM_OBJ)/runtime-12.o $(SIM_OBJ)/stubs/cudart.o $(SIM_DEVICE)
	$(call link_double,cuda*; __cudaRegister*; __cudaUnregister*; __cudaP*; __cudaInit*,$(@F))
$(SIMULATOR)/libcupti.so.12 $(SIMULATOR)/libcupti.so.13: $(call sim_objects,cupti) $(SIM_OBJ)/stubs/cupti.o $(SIM_DEVICE)
	$(call link_double,cupti*,$(@F))

SIM_CUBLAS := $(addprefix $(SIMULATOR)/libcublas.so.,12 13)
SIM_CUBLAS_LT := $(addprefix $(SIMULATOR)/libcublasLt.so.,12 13)
$(SIM_CUBLAS): $(SIM_OBJ)/blas/cublas.o $(SIM_OBJ)/stubs/cublas.o
$(SIM_CUBLAS_LT): $(SIM_OBJ)/blas/cublasLt.o $(SIM_OBJ)/stubs/cublasLt.o
$(SIMULATOR)/libcudnn.so.9: $(SIM_OBJ)/blas/cudnn.o $(SIM_OBJ)/stubs/cudnn.o
$(SIM_CUBLAS) $(SIM_CUBLAS_LT) $(SIMULATOR)/libcudnn.so.9: $(SIM_OBJ)/driver.o $(SIM_DEVICE)
	$(call link_double,cublas*; cudnn*,$(@F))

# NVML has a folder of its own, which only the serving engines' tests put on the loader's path.
$(SIMULATOR)/nvml/libnvidia-ml.so.1: $(call sim_objects,nvml) $(SIM_DEVICE)
	$(call link_double,nvml*) -Wl,-rpath,'$$ORIGIN/..'

# Triton links its launchers to this name.
$(SIMULATOR)/libcuda.so: $(SIMULATOR)/libcuda.so.1
	ln -sf $(<F) $@

$(SIM_OBJ)/loader/redirect.o: CFLAGS += -ffreestanding -fno-stack-protector
$(SIMULATOR)/redirect.so: $(SIM_OBJ)/loader/redirect.o
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-z,defs $< -o $@

# Replaces libcudart_static.a, which calls the driver through private tables that no header describes.
$(SIMULATOR)/cudart_static.o: $(SIM_OBJ)/runtime.o
	@mkdir -p $(@D)
	objcopy --wildcard --keep-global-symbol='cuda*' --keep-global-symbol='__cuda*' $< $@

simulator: $(addprefix $(SIMULATOR)/,libcuda.so libcudart.so.13 libcudart.so.12 libcupti.so.13 libcupti.so.12 \
    libcudnn.so.9 nvml/libnvidia-ml.so.1 redirect.so cudart_static.o) $(SIM_CUBLAS) $(SIM_CUBLAS_LT)

# NCCL's header is not part of the toolkit. Without it, the double is not built and its tests are skipped.
ifdef NCCL_HEADER
$(SIM_OBJ)/nccl/%.o $(BUILD)/tidy/tests/simulator/nccl/%: PART_FLAGS += $(NCCL_INCLUDES)
$(SIM_OBJ)/nccl.o: $(call sim_objects,nccl) $(SIM_OBJ)/runtime.o
	$(LD) -r $^ -o $@
$(SIMULATOR)/libnccl.so.2: $(SIM_OBJ)/nccl.o $(SIM_OBJ)/stubs/nccl.o $(SIM_DEVICE)
	$(call link_double,nccl*)
$(SIMULATOR)/nccl_static.o: $(SIM_OBJ)/nccl.o
	@mkdir -p $(@D)
	objcopy --wildcard --keep-global-symbol='nccl*' --keep-global-symbol='nvtx*' $< $@
simulator: $(SIMULATOR)/libnccl.so.2 $(SIMULATOR)/nccl_static.o
else
$(patsubst %,$(BUILD)/tidy/%.ok,$(wildcard tests/simulator/nccl/*.c)):
	@echo "not linted, because nccl.h is missing: $(notdir $(basename $@))"
endif
