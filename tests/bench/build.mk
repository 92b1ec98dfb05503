# `make bench` runs every benchmark. This file has those of the launch path, and each other tests/bench/*.mk
# adds its own.

# Python tools that are compared with kernspan run with cached bytecode, as they would for their users.
bench-%: export PYTHONPYCACHEPREFIX := $(abspath $(BUILD))/cache/bytecode
bench-%: export PYTHONDONTWRITEBYTECODE :=

BENCH := $(BUILD)/tests/bench
LAUNCH_SOURCES := $(wildcard tests/bench/launch*.c tests/bench/floor*.c)

$(call objects_of,$(LAUNCH_SOURCES)) $(LAUNCH_SOURCES:%=$(BUILD)/tidy/%.ok): PART_FLAGS = $(CUDA_INCLUDES) -fPIC

$(BENCH)/empty/libcudart.so.13: $(call objects_of,tests/bench/launch_runtime.c)
	@mkdir -p $(@D)
	echo '$(@F) { global: *; };' >$@.map
	$(LINK) -shared -Wl,-soname,$(@F),--version-script=$@.map $^ -o $@

$(BENCH)/launch: $(call objects_of,tests/bench/launch.c) $(BENCH)/empty/libcudart.so.13
	$(LINK) -pthread $^ -o $@

$(BENCH)/launch_graph: $(call objects_of,tests/bench/launch_graph.c) $(BUILD)/tests/simulator/libcudart.so.13
	@mkdir -p $(@D)
	$(LINK) $^ -Wl,-rpath-link,$(BUILD)/tests/simulator -o $@

$(BENCH)/libfloor.so: $(call objects_of,tests/bench/floor.c)
$(BENCH)/libfloor_cupti.so: $(call objects_of,tests/bench/floor_cupti.c) $(BUILD)/tests/simulator/libcupti.so.13
$(BENCH)/libfloor.so $(BENCH)/libfloor_cupti.so:
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

.PHONY: bench-launch bench-launch-programs
bench: bench-launch
bench-launch-programs: all simulator $(addprefix $(BENCH)/,launch launch_graph libfloor.so libfloor_cupti.so)
bench-launch: bench-launch-programs
	python3 tests/bench/launch.py $(BUILD)

# nvcc takes a minute to compile this.
$(BENCH)/libplugin.so: tests/bench/plugin.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -c $< -o $@.o
	$(CXX) -shared $@.o $(SHARED_RUNTIME) -o $@

.PHONY: bench-plugin
bench: bench-plugin
bench-plugin: all $(BENCH)/libplugin.so
	python3 tests/bench/plugin_speed.py $(BUILD)

include $(filter-out tests/bench/build.mk,$(wildcard tests/bench/*.mk))
