# The page's script and style are assembled into document.o, where the compiler's list of headers misses them.

PAGE_ASSETS := $(wildcard analyzer/page/script/*.js analyzer/page/style/*.css)

$(call objects_of,analyzer/page/document.c): $(PAGE_ASSETS)

include analyzer/analysis/framework/build.mk
