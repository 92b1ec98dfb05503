# Builds the program that the gate's tests record, and the simulation that measures the gate's error rates.

$(BUILD)/obj/tests/gate/%.o $(BUILD)/tidy/tests/gate/%: PART_FLAGS = -Ianalyzer

$(BUILD)/obj/tests/gate/loop.o: tests/gate/loop.cu
	$(call compile_cuda)

$(BUILD)/tests/gate/loop: $(BUILD)/obj/tests/gate/loop.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(SHARED_RUNTIME) -o $@

$(BUILD)/tests/gate/error_rates: $(call objects_of,tests/gate/error_rates.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

test-programs: $(BUILD)/tests/gate/loop $(BUILD)/tests/gate/error_rates

.PHONY: bench-gate
bench-gate: analyzer $(BUILD)/tests/gate/error_rates
	PYTHONPATH=tests python3 tests/bench/gate_speed.py $(BUILD)

bench: bench-gate
