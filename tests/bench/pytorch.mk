# What recording adds to a PyTorch step, and how soon a table follows, beside torch.profiler.

.PHONY: bench-pytorch
bench-pytorch: all
	python3 tests/bench/pytorch_speed.py $(BUILD) $(VENV)/bin/python

bench: bench-pytorch
