# How right the sampler and the findings about the host are: against py-spy, and against the fixes.

.PHONY: bench-python
bench-python: all simulator
	python3 tests/bench/python_accuracy.py $(BUILD) $(VENV)/bin/python

bench: bench-python
