# Small, real CUDA programs. Those that link the shared runtime run unchanged on a GPU, and on the simulated
# device under scripts/simulate.

PROGRAMS := $(BUILD)/tests/programs
PROGRAM_OBJ := $(BUILD)/obj/tests/programs
# tests/simulator/build.mk is read after this file.
DOUBLES := $(BUILD)/tests/simulator

CUDA_LIBRARY_FOLDERS := $(wildcard $(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib $(CUDA_ROOT)/extras/CUPTI/lib64)
# LD_LIBRARY_PATH overrides a RUNPATH, but not an RPATH.
CUDA_LIBRARY_FLAGS := -Wl,--enable-new-dtags \
    $(foreach folder,$(CUDA_LIBRARY_FOLDERS),-L$(folder) -Wl,-rpath,$(folder))
# The libraries in NVIDIA's wheels have no unversioned file names.
toolkit_library = -l:$(notdir $(firstword $(wildcard $(addsuffix /lib$(1).so.1?,$(CUDA_LIBRARY_FOLDERS))) lib$(1).so))
SHARED_RUNTIME := $(CUDA_LIBRARY_FLAGS) $(call toolkit_library,cudart)
NCCL_HEADER := $(firstword $(wildcard $(addsuffix /include/nccl.h, \
    $(CUDA_ROOT) /usr/local /usr $(VENV)/lib/python*/site-packages/nvidia/nccl)))
NCCL_INCLUDES := $(addprefix -idirafter ,$(dir $(NCCL_HEADER)))
NVCC_FLAGS := -std=c++17 -O2 -g -Iinclude $(CUDA_INCLUDES) $(addprefix -Xcompiler -idirafter,$(dir $(NCCL_HEADER))) \
    -Xcompiler -fPIC,-Wall,-Wextra,-Werror,-fno-semantic-interposition

$(PROGRAM_OBJ)/%.o $(BUILD)/tidy/tests/programs/%: PART_FLAGS = $(CUDA_INCLUDES) -pthread

define compile_cuda
@mkdir -p $(@D)
$(NVCC) $(NVCC_FLAGS) $(1) -MMD -MP -c $< -o $@
endef
$(PROGRAM_OBJ)/%.o: tests/programs/%.cu
	$(call compile_cuda)
$(PROGRAM_OBJ)/%.per-thread.o: tests/programs/%.cu
	$(call compile_cuda,--default-stream per-thread)
# <<<>>> becomes cudaLaunchKernel, as it does under nvcc 12.
$(PROGRAM_OBJ)/%.cuda-12.o: tests/programs/%.cu
	$(call compile_cuda,-Xcompiler -D__NV_LEGACY_LAUNCH)

PROGRAM_NAMES := train workloads workloads-per-thread workloads-12 workloads-static libworkloads.so load \
    driver_api own_cupti libown_cupti.so replay misuse long_jobs libslow_disk.so \
    $(if $(NCCL_HEADER),collectives collectives-static)
$(PROGRAMS)/train: $(PROGRAM_OBJ)/train.o
$(PROGRAMS)/workloads $(PROGRAMS)/libworkloads.so: $(PROGRAM_OBJ)/workloads.o
$(PROGRAMS)/workloads-per-thread: $(PROGRAM_OBJ)/workloads.per-thread.o
$(PROGRAMS)/workloads-12: $(PROGRAM_OBJ)/workloads.cuda-12.o $(DOUBLES)/libcudart.so.12
$(PROGRAMS)/workloads-static: $(PROGRAM_OBJ)/workloads.o $(DOUBLES)/cudart_static.o $(DOUBLES)/libsimdevice.so
$(PROGRAMS)/long_jobs: $(PROGRAM_OBJ)/long_jobs.o
$(PROGRAMS)/libslow_disk.so: $(PROGRAM_OBJ)/slow_disk.o
$(PROGRAMS)/load: $(PROGRAM_OBJ)/load.o
$(PROGRAMS)/driver_api: $(PROGRAM_OBJ)/driver_api.o $(DOUBLES)/libcuda.so.1
$(PROGRAMS)/own_cupti $(PROGRAMS)/libown_cupti.so: $(PROGRAM_OBJ)/own_cupti.o $(DOUBLES)/libcupti.so.13
$(PROGRAMS)/replay: $(PROGRAM_OBJ)/replay.o $(DOUBLES)/libcuda.so.1
$(PROGRAMS)/misuse: $(PROGRAM_OBJ)/misuse.o $(DOUBLES)/libcupti.so.13
$(PROGRAMS)/collectives: $(PROGRAM_OBJ)/collectives.o $(DOUBLES)/libnccl.so.2
$(PROGRAMS)/collectives-static: $(PROGRAM_OBJ)/collectives.o $(DOUBLES)/nccl_static.o $(DOUBLES)/libsimdevice.so

PROGRAM_LIBS = $(SHARED_RUNTIME)
$(addprefix $(PROGRAMS)/,workloads-12 workloads-static): PROGRAM_LIBS =
$(PROGRAMS)/lib%.so: PROGRAM_LIBS = -shared $(SHARED_RUNTIME)

$(addprefix $(PROGRAMS)/,$(PROGRAM_NAMES)):
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread -Wl,--as-needed,-rpath-link,$(DOUBLES) $^ $(PROGRAM_LIBS) -o $@

test-programs: $(addprefix $(PROGRAMS)/,$(PROGRAM_NAMES))
