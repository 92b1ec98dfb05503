# `make install`, `make uninstall` and `make dist`. No installed file contains the prefix, so an installation
# can be moved.

PREFIX ?= /usr/local
PYTHON ?= python3
DESTINATION = $(DESTDIR)$(PREFIX)
# The headers named internal_*.h are shared by the recorder and the analyzer, and are not installed.
PUBLIC_HEADERS := $(wildcard include/kernspan*.h)
SHARED_FILES := share/man/man1/kernspan.1 share/bash-completion/completions/kernspan share/zsh/site-functions/_kernspan \
                share/fish/vendor_completions.d/kernspan.fish share/pkgconfig/kernspan.pc \
                $(addprefix share/kernspan/,$(wildcard examples/*.*))

$(BUILD)/share/man/man1/kernspan.1: $(BUILD)/bin/kernspan
	@mkdir -p $(@D)
	$(RUN_BUILT) $< --man >$@

$(BUILD)/share/bash-completion/completions/kernspan: packaging/completion/kernspan.bash
	install -D -m 644 $< $@

$(BUILD)/share/zsh/site-functions/_kernspan: packaging/completion/kernspan.zsh
	install -D -m 644 $< $@

$(BUILD)/share/fish/vendor_completions.d/kernspan.fish: packaging/completion/kernspan.fish
	install -D -m 644 $< $@

$(BUILD)/share/kernspan/examples/%: examples/%
	install -D -m 644 $< $@

$(BUILD)/share/pkgconfig/kernspan.pc: packaging/kernspan.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

# $(call copy,MODE,FOLDER,PATHS): copies each path from the folder to the same path under the destination.
copy = for path in $(3); do install -D -m $(1) "$(2)/$$path" "$(DESTINATION)/$$path" || exit; done

# `make install` after `make` builds nothing, so `sudo make install` leaves no root-owned file in build/.
all: $(addprefix $(BUILD)/,$(SHARED_FILES))

.PHONY: install uninstall dist
install: all
	$(call copy,755,$(BUILD),bin/kernspan)
	$(call copy,644,$(BUILD),$(SHARED_FILES))
	$(call copy,644,.,$(PUBLIC_HEADERS))
	$(if $(wildcard $(RECORDER))$(CUDA_ROOT),$(call copy,644,$(BUILD),$(patsubst $(BUILD)/%,%,$(RECORDER) $(PYTHON_FILES))))

uninstall:
	for path in bin/kernspan lib/libkernspan.so $(SHARED_FILES) $(PUBLIC_HEADERS); do rm -f "$(DESTINATION)/$$path"; done
	rm -rf "$(DESTINATION)/lib/kernspan" "$(DESTINATION)/share/kernspan"

# pip runs packaging/wheel_hook.py, which builds PORTABLE/PACKAGE with portable.mk. The tarball holds that folder.
PACKAGE := kernspan-$(VERSION)
PORTABLE ?= $(BUILD)/portable
# The packages of both architectures go into one folder.
DIST := $(BUILD:%$(FOR_OTHER_ARCH)=%)/dist
dist:
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	KERNSPAN_BUILD=$(PORTABLE) KERNSPAN_ARCH=$(ARCH) $(VENV)/bin/python -m pip wheel --quiet --no-deps --wheel-dir $(DIST) .
	tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u,go-w --directory $(PORTABLE) \
	    --file $(DIST)/$(PACKAGE)-linux-$(ARCH).tar.gz $(PACKAGE)
	@ls $(DIST)/$(PACKAGE)-*$(ARCH)*

ifeq ($(origin TOOLCHAIN),command line)
include packaging/portable.mk
endif
