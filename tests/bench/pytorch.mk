# What recording adds to a PyTorch step, and the time until a table is printed, compared with torch.profiler.

.PHONY: bench-pytorch
bench-pytorch: all
	python3 tests/bench/pytorch_speed.py $(BUILD) $(VENV)/bin/python

bench: bench-pytorch

# The same on the simulated device, where each step also launches kernels.
.PHONY: bench-pytorch-cuda
bench-pytorch-cuda: all simulator
	python3 tests/bench/transformer_speed.py $(BUILD) $(VENV)/bin/python

bench: bench-pytorch-cuda
