# The cost of findings, the critical path and matching ranks. tests/bench/import.mk explains the two
# variables.

.PHONY: bench-why
bench-why: analyzer $(BUILD)/tests/bench/native_trace
	PYTHONPATH=tests python3 tests/bench/why_speed.py $(BUILD) $(IMPORT_TRACE) $(HTA_PYTHON)

bench: bench-why
