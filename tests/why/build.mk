# Programs with a planted fault, which the findings must name.

$(BUILD)/obj/tests/why/%.o: tests/why/%.cu
	$(call compile_cuda)

WHY_PROGRAMS := $(addprefix $(BUILD)/tests/why/,faults $(if $(NCCL_HEADER),rank_faults))
$(BUILD)/tests/why/rank_faults: $(DOUBLES)/libnccl.so.2

$(WHY_PROGRAMS): $(BUILD)/tests/why/%: $(BUILD)/obj/tests/why/%.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread -Wl,--as-needed,-rpath-link,$(DOUBLES) $^ $(SHARED_RUNTIME) -o $@

test-programs: $(WHY_PROGRAMS)
