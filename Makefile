# `make` builds the command and the recorder under build/. It needs no network and installs nothing.
# Each part of the tree keeps its own rules in a build.mk, and adds itself to the targets named here.

VERSION := 0.1.0
# ARCH=aarch64 on the command line builds for Arm. Conda and others set ARCH in the environment, so that is ignored.
MACHINE := $(shell uname -m)
ARCH := $(MACHINE)
FOR_OTHER_ARCH := $(if $(filter-out $(MACHINE),$(ARCH)),/$(ARCH))
BUILD ?= build$(FOR_OTHER_ARCH)
VENV ?= build/venv

# Only the recorder and the tests need a toolkit. scripts/setup creates build/cuda if it finds no complete one.
CUDA_CANDIDATES := $(CURDIR)/build/cuda $(CUDA_HOME) \
                   $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))) /usr/local/cuda
CUDA_ROOT ?= $(firstword $(foreach root,$(CUDA_CANDIDATES),$(if $(wildcard $(root)/include/cuda.h),$(root))))
CUDA_INCLUDES := $(addprefix -isystem ,$(wildcard $(CUDA_ROOT)/include $(CUDA_ROOT)/extras/CUPTI/include))
NVCC := $(CUDA_ROOT)/bin/nvcc

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Werror
# By default on Arm, char is unsigned and a * b + c is rounded once. The two -f flags give the results of x86-64.
LANGUAGE := -std=gnu11 -fsigned-char -ffp-contract=off -D_GNU_SOURCE -Iinclude -DKERNSPAN_VERSION='"$(VERSION)"'
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

# PART_FLAGS is set by each build.mk, for its objects and for their clang-tidy runs.
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(PART_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all analyzer recorder simulator test test-programs lint format bench fuzz gpu-check clean
all: analyzer recorder

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

ifdef FOR_OTHER_ARCH
include packaging/cross.mk
endif
include $(wildcard analyzer/build.mk preload/build.mk packaging/build.mk tests/*/build.mk tests/build.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)

print-%:
	@echo '$($*)'

clean:
	rm -rf $(BUILD)
