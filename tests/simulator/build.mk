# The simulated device: doubles of NVIDIA's libraries, built from the headers of CUDA 13. They share one
# device, libsimdevice.so. scripts/simulate puts their folder first on the loader's path.

SIMULATOR := $(BUILD)/tests/simulator
SIM_OBJ := $(BUILD)/obj/tests/simulator
SIM_DEVICE := $(SIMULATOR)/libsimdevice.so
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

# Each API is also compiled for per-thread default streams, which renames the functions that take a stream.
# Of those that keep their names, the linker takes the first.
$(SIM_OBJ)/%.per-thread.o: tests/simulator/%.c
	@mkdir -p $(@D)
	$(COMPILE) -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c $< -o $@
sim_both_ways = $(call sim_objects,$(1)) \
    $(patsubst %.o,%.per-thread.o,$(filter-out %/devices.o,$(call sim_objects,$(1))))
$(SIM_OBJ)/driver.o: $(call sim_both_ways,driver)
$(SIM_OBJ)/runtime.o: $(call sim_both_ways,runtime) $(SIM_OBJ)/driver.o
$(SIM_OBJ)/driver.o $(SIM_OBJ)/runtime.o:
	$(LD) -r -z muldefs $^ -o $@

# $(1) is what the library exports, and $(2) its version node. Like NVIDIA's, its own calls stay inside it.
define link_double
@mkdir -p $(@D)
echo '$(2) { global: $(1); local: *; };' >$(SIM_OBJ)/$(@F).map
$(LINK) -shared -pthread $^ -o $@ -Wl,-soname,$(@F),-Bsymbolic,-z,defs,-z,nodelete,-rpath,'$$ORIGIN' \
    -Wl,--version-script=$(SIM_OBJ)/$(@F).map
endef

$(SIM_DEVICE): $(call sim_objects,device)
	$(call link_double,sim_*)
$(SIMULATOR)/libcuda.so.1: $(SIM_OBJ)/driver.o $(SIM_DEVICE)
	$(call link_double,cu*)
$(SIMULATOR)/libcudart.so.13: $(SIM_OBJ)/runtime.o $(SIM_DEVICE)
	$(call link_double,cuda*; __cuda*,$(@F))
$(SIMULATOR)/libcudart.so.12: $(SIM_OBJ)/runtime.o $(SIM_DEVICE)
	$(call link_double,cuda*; __cudaRegister*; __cudaUnregister*; __cudaP*; __cudaInit*,$(@F))
$(SIMULATOR)/libcupti.so.13: $(call sim_objects,cupti) $(SIM_DEVICE)
	$(call link_double,cupti*,$(@F))

# Stands in for libcudart_static.a, which reaches the driver through tables that no header describes.
$(SIMULATOR)/cudart_static.o: $(SIM_OBJ)/runtime.o
	@mkdir -p $(@D)
	objcopy --wildcard --keep-global-symbol='cuda*' --keep-global-symbol='__cuda*' $< $@

simulator: $(addprefix $(SIMULATOR)/,libcuda.so.1 libcudart.so.13 libcudart.so.12 libcupti.so.13 cudart_static.o)

# NCCL's header is no part of the toolkit. Without it there is no double, and its tests are skipped.
ifdef NCCL_HEADER
$(SIM_OBJ)/nccl/%.o $(BUILD)/tidy/tests/simulator/nccl/%: PART_FLAGS += $(NCCL_INCLUDES)
$(SIM_OBJ)/nccl.o: $(call sim_objects,nccl) $(SIM_OBJ)/runtime.o
	$(LD) -r $^ -o $@
$(SIMULATOR)/libnccl.so.2: $(SIM_OBJ)/nccl.o $(SIM_DEVICE)
	$(call link_double,nccl*)
$(SIMULATOR)/nccl_static.o: $(SIM_OBJ)/nccl.o
	@mkdir -p $(@D)
	objcopy --wildcard --keep-global-symbol='nccl*' --keep-global-symbol='nvtx*' $< $@
simulator: $(SIMULATOR)/libnccl.so.2 $(SIMULATOR)/nccl_static.o
else
$(patsubst %,$(BUILD)/tidy/%.ok,$(wildcard tests/simulator/nccl/*.c)):
	@echo "not linted, for want of nccl.h: $(notdir $(basename $@))"
endif
