# What findings, the critical path and matching ranks cost. tests/bench/import.mk has the two settings.

.PHONY: bench-why
bench-why: analyzer $(BUILD)/tests/bench/native_trace
	PYTHONPATH=tests python3 tests/bench/why_speed.py $(BUILD) $(IMPORT_TRACE) $(HTA_PYTHON)

bench: bench-why
