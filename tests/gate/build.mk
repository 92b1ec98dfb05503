# Builds the programs that the gate's tests record, and the simulation that measures the gate's error rates.

GATE_PROGRAMS := $(addprefix $(BUILD)/tests/gate/,loop planted failing)

$(BUILD)/obj/tests/gate/%.o $(BUILD)/tidy/tests/gate/%: PART_FLAGS = -Ianalyzer

$(GATE_PROGRAMS:$(BUILD)/%=$(BUILD)/obj/%.o): $(BUILD)/obj/%.o: %.cu
	$(call compile_cuda)

$(GATE_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(SHARED_RUNTIME) -o $@

$(BUILD)/tests/gate/error_rates: $(call objects_of,tests/gate/error_rates.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

test-programs: $(GATE_PROGRAMS) $(BUILD)/tests/gate/error_rates

.PHONY: bench-gate
bench-gate: analyzer $(BUILD)/tests/gate/error_rates
	PYTHONPATH=tests python3 tests/bench/gate_speed.py $(BUILD)

bench: bench-gate
