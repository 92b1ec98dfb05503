# `make portable` builds with the toolchain that toolchain.py put in TOOLCHAIN, and creates an installation in
# BUILD/PACKAGE that needs only glibc.

CC := $(TOOLCHAIN)/bin/$(ARCH)-conda-linux-gnu-gcc
AR := $(TOOLCHAIN)/bin/$(ARCH)-conda-linux-gnu-ar
RUN_BUILT := $(if $(FOR_OTHER_ARCH),qemu-$(ARCH) -L $(TOOLCHAIN)/$(ARCH)-conda-linux-gnu/sysroot)
LIBRARIES := $(TOOLCHAIN)$(if $(filter aarch64,$(ARCH)),/debian)
CPPFLAGS := -isystem $(LIBRARIES)/include -Ipackaging/include
# A user's install must not fail because this compiler gives other warnings.
WARNINGS := -Werror=implicit-function-declaration
# builtin.specs replaces conda-forge's specs, which would write the toolchain's path into each program.
# --disable-new-dtags makes an RPATH, which the loader searches before LD_LIBRARY_PATH.
LDFLAGS := -specs=builtin.specs -L$(LIBRARIES)/lib -Wl,-rpath-link,$(LIBRARIES)/lib,--disable-new-dtags,--build-id

$(BUILD)/bin/kernspan: LDFLAGS += -Wl,-rpath,'$$ORIGIN/../lib/kernspan:$$ORIGIN/../lib/kernspan/unwind'
BUNDLED := $(addprefix lib/kernspan/,libbz2.so.1.0 libdw.so.1 libelf.so.1 libisal.so.2 liblzma.so.5 libsqlite3.so.0 \
                                     libz.so.1 libzstd.so.1)

ifeq ($(ARCH),x86_64)
DEMANGLER_ARCHIVE = "$$($(CC) -print-file-name=libiberty.a)"
CPPFLAGS += -include old_glibc.h
# libunwind has its own folder, so that the recorder cannot load any other bundled library into a program.
$(RECORDER): LDFLAGS += -Wl,-rpath,'$$ORIGIN/kernspan/unwind'
BUNDLED += lib/kernspan/unwind/libunwind.so.8
else
DEMANGLER_ARCHIVE := $(LIBRARIES)/lib/libiberty.a
# These are the protections that Arm's distributions build with.
CPPFLAGS += -mbranch-protection=standard
endif

$(addprefix $(BUILD)/,$(BUNDLED)): $(TOOLCHAIN)/installed
	install -D -m 644 $(LIBRARIES)/lib/$(@F) $@

# This is the only file of libiberty whose licence allows linking it into any program.
DEMANGLER := $(BUILD)/obj/cp-demangle.o
ANALYZER_LIBS := $(filter-out -liberty,$(ANALYZER_LIBS))
$(DEMANGLER): $(TOOLCHAIN)/installed
	@mkdir -p $(@D)
	$(AR) p $(DEMANGLER_ARCHIVE) $(@F) >$@

$(BUILD)/bin/kernspan: $(DEMANGLER) | $(addprefix $(BUILD)/,$(BUNDLED))
$(call objects_of,analyzer/cmd/main.c $(ANALYZER_SOURCES) $(RECORDER_SOURCES)): $(TOOLCHAIN)/installed

.PHONY: portable empty-package
DESTINATION := $(BUILD)/$(PACKAGE)
empty-package:
	rm -rf $(DESTINATION)

install: empty-package
portable: install
	$(call copy,644,$(BUILD),$(BUNDLED))
	mkdir -p $(DESTINATION)/share/doc/kernspan
	cp -R $(TOOLCHAIN)/licences $(wildcard README.md docs LICENSE) $(DESTINATION)/share/doc/kernspan
