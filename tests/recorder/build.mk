# The programs that the recorder's own tests run.

SUBJECTS := $(BUILD)/tests/recorder
SUBJECT_OBJ := $(BUILD)/obj/tests/recorder
REAL_RUNTIME_12 := $(firstword $(wildcard build/cuda12/nvidia/cuda_runtime/lib/libcudart.so.12))
# The wheels that the tests' PyTorch brings are newer than the toolkit.
NEWEST_WHEELS := $(firstword $(wildcard $(VENV)/lib/python*/site-packages/nvidia))

$(SUBJECT_OBJ)/%.o $(BUILD)/tidy/tests/recorder/% $(SUBJECTS)/%: PART_FLAGS = \
    -Ipreload $(CUDA_INCLUDES) $(NCCL_INCLUDES) -DRUNTIME_MAJOR=$(if $(filter %-12,$@),12,13) \
    -DPLUGIN=$(if $(filter %second.so,$@),second,first)_plugin

$(SUBJECT_OBJ)/subject.o: tests/recorder/subject.cu
	$(call compile_cuda)
$(SUBJECTS)/subject: $(SUBJECT_OBJ)/subject.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread $^ $(SHARED_RUNTIME) -o $@

# $(1) is what the program is linked to, and any flags.
define build_subject
@mkdir -p $(@D) $(SUBJECT_OBJ)
$(COMPILE) -MF $(SUBJECT_OBJ)/$(@F).d $< $(1) -o $@
endef
RUNTIME_12 = $(REAL_RUNTIME_12) -Wl,-rpath,$(abspath $(dir $(REAL_RUNTIME_12)))
NEWEST_RUNTIME = $(NEWEST_WHEELS)/cu13/lib/libcudart.so.13 -Wl,-rpath,$(abspath $(NEWEST_WHEELS))/cu13/lib
SHARED_LIBRARY := -fPIC -shared

$(SUBJECTS)/every_call-13: tests/recorder/every_call.c
	$(call build_subject,$(SHARED_RUNTIME))
$(SUBJECTS)/every_call-12: tests/recorder/every_call.c
	$(call build_subject,$(RUNTIME_12))
$(SUBJECTS)/every_call-newest: tests/recorder/every_call.c
	$(call build_subject,-DNEWEST_RUNTIME $(NEWEST_RUNTIME))
$(SUBJECT_OBJ)/matches_newest_headers.o: CC += $(addprefix -isystem $(NEWEST_WHEELS)/,cu13/include nccl/include)
$(SUBJECT_OBJ)/matches_newest_headers.o: tests/recorder/matches_headers.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@
$(SUBJECTS)/first.so $(SUBJECTS)/second.so: tests/recorder/plugin.c
	$(call build_subject,$(SHARED_LIBRARY) $(SHARED_RUNTIME))
$(SUBJECTS)/cuda-12.so: tests/recorder/plugin.c
	$(call build_subject,$(SHARED_LIBRARY) $(RUNTIME_12))
$(SUBJECTS)/sanitized.so: tests/recorder/plugin.c
	$(call build_subject,$(SHARED_LIBRARY) -fsanitize=address $(SHARED_RUNTIME))
$(SUBJECTS)/sources: tests/recorder/sources.c $(DOUBLES)/libcudart.so.13 $(DOUBLES)/libcuda.so.1
	$(call build_subject,$(filter %.13 %.1,$^) -Xlinker -rpath-link=$(DOUBLES))
$(SUBJECTS)/host: tests/recorder/host.c
	$(call build_subject)
$(SUBJECTS)/sanitized-host: tests/recorder/host.c
	$(call build_subject,-fsanitize=address)
$(SUBJECTS)/racing: tests/recorder/racing.c
	$(call build_subject,-pthread -fsanitize=thread $(SHARED_RUNTIME))

.PHONY: recorder-tests recorder-under-tsan
recorder-under-tsan:
	$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O0 -g1 -Wno-tsan' recorder

test-programs: recorder-tests
recorder-tests: recorder-under-tsan $(SUBJECT_OBJ)/matches_headers.o $(addprefix $(SUBJECTS)/, \
    subject sources every_call-13 first.so second.so sanitized.so host sanitized-host racing \
    $(if $(REAL_RUNTIME_12),every_call-12 cuda-12.so))
recorder-tests: $(if $(NEWEST_WHEELS),$(SUBJECT_OBJ)/matches_newest_headers.o $(SUBJECTS)/every_call-newest)
