# `make ARCH=aarch64` on x86-64 builds for Arm, with Debian's cross compiler and the libraries that
# `scripts/setup --arm` unpacks. `make dist` brings its own compiler and libraries; see portable.mk.

ifneq ($(MACHINE)-$(ARCH),x86_64-aarch64)
$(error ARCH=$(ARCH) cannot be built on this machine; use ARCH=$(MACHINE)$(if $(filter x86_64,$(MACHINE)), or ARCH=aarch64))
endif

ARM_LIBRARIES := $(CURDIR)/build/debian-arm64
CC := aarch64-linux-gnu-gcc
AR := aarch64-linux-gnu-ar
LD := aarch64-linux-gnu-ld
CPPFLAGS += -isystem $(ARM_LIBRARIES)/include
LDFLAGS += -L$(ARM_LIBRARIES)/lib -Wl,-rpath-link,$(ARM_LIBRARIES)/lib
# This runs a program that was built. The build needs it too, because the command prints its own man page.
RUN_BUILT := qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(ARM_LIBRARIES)/lib
