# The time needed to find the main loop of a trace without steps.

$(call objects_of,tests/bench/loop_time.c) $(BUILD)/tidy/tests/bench/loop_time.c.ok: PART_FLAGS = -Ianalyzer

$(BUILD)/tests/bench/loop_time: $(call objects_of,tests/bench/loop_time.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

.PHONY: bench-loop
bench-loop: analyzer $(BUILD)/tests/bench/native_trace $(BUILD)/tests/bench/loop_time
	python3 tests/bench/loop_speed.py $(BUILD)

bench: bench-loop
