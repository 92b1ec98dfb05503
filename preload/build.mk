# The recorder. It links only the C library, and opens CUDA, CUPTI and an unwinder at run time.

RECORDER := $(BUILD)/lib/libkernspan.so
RECORDER_SOURCES := $(wildcard preload/*/*.c)
RECORDER_FLAGS = -Ipreload $(CUDA_INCLUDES) -fPIC -fvisibility=hidden -fno-strict-aliasing -fno-plt

$(BUILD)/obj/preload/%.o $(BUILD)/tidy/preload/%: PART_FLAGS = $(RECORDER_FLAGS)

# Exit handlers and the helper thread run code in this library, so it must never be unloaded (-z nodelete).
$(RECORDER): $(call objects_of,$(RECORDER_SOURCES)) preload/exports.map
	@mkdir -p $(@D)
	$(LINK) -shared -pthread -Wl,--version-script=preload/exports.map,-z,nodelete,-z,now,-z,defs \
	    -Wl,-soname,libkernspan.so -o $@ $(filter %.o,$^) -ldl

ifeq ($(CUDA_ROOT),)
recorder:
	@echo "The recorder was not built: it needs CUDA's headers. Set CUDA_HOME, or run scripts/setup." >&2
else
recorder: $(RECORDER)
endif

-include preload/python/build.mk
