# C++ programs that run out of memory, or hang.

$(BUILD)/obj/tests/stopped/%.o: tests/stopped/programs/%.cu
	$(call compile_cuda,-g)

FAILING_PROGRAMS := $(addprefix $(BUILD)/tests/stopped/,memory $(if $(NCCL_HEADER),hangs))
$(BUILD)/tests/stopped/hangs: $(DOUBLES)/libnccl.so.2

$(FAILING_PROGRAMS): $(BUILD)/tests/stopped/%: $(BUILD)/obj/tests/stopped/%.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread -Wl,--as-needed,-rpath-link,$(DOUBLES) $^ $(SHARED_RUNTIME) -o $@

test-programs: $(FAILING_PROGRAMS)

# Prints a pickle as kernspan reads it. `make sanitized` builds it.
$(call objects_of,tests/stopped/print_pickle.c) $(BUILD)/tidy/tests/stopped/print_pickle.c.ok: PART_FLAGS = -Ianalyzer

$(BUILD)/tests/print_pickle: $(call objects_of,tests/stopped/print_pickle.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

unit-tests: $(BUILD)/tests/print_pickle
