# C++ programs that run out of memory, or hang.

$(BUILD)/obj/tests/stopped/%.o: tests/stopped/programs/%.cu
	$(call compile_cuda,-g)

FAILING_PROGRAMS := $(addprefix $(BUILD)/tests/stopped/,memory $(if $(NCCL_HEADER),hangs))
$(BUILD)/tests/stopped/hangs: $(DOUBLES)/libnccl.so.2

$(FAILING_PROGRAMS): $(BUILD)/tests/stopped/%: $(BUILD)/obj/tests/stopped/%.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread -Wl,--as-needed,-rpath-link,$(DOUBLES) $^ $(SHARED_RUNTIME) -o $@

test-programs: $(FAILING_PROGRAMS)
