# The product, its unit tests and a small part of the simulated device, built for Arm. The tests run them under
# qemu-user.

$(BUILD)/obj/tests/arm/%.o $(BUILD)/tidy/tests/arm/%: PART_FLAGS = $(CUDA_INCLUDES)

.PHONY: arm-build arm-programs
arm-build:
	$(MAKE) ARCH=aarch64 CFLAGS='-O1 -g1' arm-programs

ifeq ($(MACHINE),x86_64)
test-programs: arm-build
endif

# Each build of the program keeps its return addresses in another way.
ARM_APPS := $(addprefix $(BUILD)/tests/arm/app-,plain signed frameless)
ARM_FLAGS_signed := -mbranch-protection=standard
ARM_FLAGS_frameless := -mbranch-protection=standard -fomit-frame-pointer
$(ARM_APPS): $(BUILD)/tests/arm/app-%: tests/arm/app.c $(addprefix $(BUILD)/tests/simulator/,libcudart.so.13 libcuda.so.1)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CUDA_INCLUDES) -O2 -g $(ARM_FLAGS_$*) $^ -Wl,-rpath-link,$(BUILD)/tests/simulator -o $@

arm-programs: all unit-tests $(ARM_APPS) $(BUILD)/tests/simulator/libcupti.so.13

# This machine's clang-tidy would see none of the code that is only for Arm.
ARM_ONLY_SOURCES := analyzer/import/json/layout_neon.c preload/trace/unwinder_arm.c
$(ARM_ONLY_SOURCES:%=$(BUILD)/tidy/%.ok): TIDY_TARGET := --target=aarch64-linux-gnu
