# document.o embeds the page's scripts and styles with .incbin, which the compiler's dependency files do not list.

PAGE_ASSETS := $(wildcard analyzer/page/script/*.js analyzer/page/style/*.css)

$(call objects_of,analyzer/page/document.c): $(PAGE_ASSETS)
