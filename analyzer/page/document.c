#include "page/document.h"

#include "base/memory.h"
#include "model/attributes.h"

#include <string.h>

/* The assembler embeds each file with .incbin, so the build needs no other tool. */
#define EMBED(symbol, path)                                                                                  \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"analyzer/page/" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden"))); // NOLINT(bugprone-macro-parentheses)
#define SCRIPT(name) EMBED(page_script_##name, "script/" #name ".js")
#define STYLE(name) EMBED(page_style_##name, "style/" #name ".css")
#include "page/assets.def"
#undef SCRIPT
#undef STYLE

static const struct {
    const char *module; /* NULL for a style sheet */
    const char *text;
} assets[] = {
#define SCRIPT(name) {#name, page_script_##name},
#define STYLE(name) {NULL, page_style_##name},
#include "page/assets.def"
};

/* The Content-Security-Policy forbids all network requests, whatever the page contains. */
static const char head[] = "<!DOCTYPE html>\n"
                           "<html lang=\"en\">\n"
                           "<head>\n"
                           "<meta charset=\"utf-8\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                           "<meta name=\"generator\" content=\"kernspan " KERNSPAN_VERSION "\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                           "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">\n"
                           "<link rel=\"icon\" href=\"data:,\">\n"
                           "<title>kernspan</title>\n";

/* Within a single HTML file, JavaScript modules can import one another only through data URLs. */
static void write_module(FILE *out, const char *name, const char *text)
{
    fprintf(out, "\"page/%s.js\": \"data:text/javascript;charset=utf-8,", name);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte > '~' || strchr("%#?\"\\<", *byte))
            fprintf(out, "%%%02X", *byte);
        else
            putc_unlocked(*byte, out);
    }
    fprintf(out, "//%%23sourceURL=page/%s.js\"", name);
}

static void write_minor_problems(FILE *out)
{
    size_t written = 0;
    fputs(",\n\"minorProblems\":[", out);
    for (int problem = 0; problem < HEALTH_PROBLEM_COUNT; problem++) {
        if (!health_is_minor(problem))
            continue;
        json_put_comma(out, written++);
        json_put_text(out, health_problem_names[problem]);
    }
    fputc(']', out);
}

void document_write(FILE *out, const char *entry, Draft *data, TimeUnit unit)
{
    fputs(head, out);
    for (size_t i = 0; i < COUNT_OF(assets); i++)
        if (!assets[i].module)
            fprintf(out, "<style>\n%s</style>\n", assets[i].text);
    const char *opening = "<script type=\"importmap\">{\"imports\": {\n";
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (!assets[i].module)
            continue;
        fputs(opening, out);
        write_module(out, assets[i].module, assets[i].text);
        opening = ",\n";
    }
    fputs("\n}}</script>\n</head>\n<body>\n"
          "<noscript>This kernspan report needs JavaScript, which is disabled here. Save the file "
          "and open it in a browser.</noscript>\n"
          "<script type=\"application/json\" id=\"data\">",
          out);
    draft_copy(data, out);
    write_minor_problems(out);
    fputs(",\n\"unit\":", out);
    json_put_text(out, unit == UNIT_AUTO ? NULL : time_unit_names[unit]);
    fprintf(out, "}</script>\n<script type=\"module\">import \"page/%s.js\";</script>\n</body>\n</html>\n",
            entry);
}
