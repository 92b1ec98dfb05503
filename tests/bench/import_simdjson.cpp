// The reference for the import benchmark: simdjson loads a file and builds its tree, and does nothing else.
#include <cstdio>
#include <simdjson.h>

int main(int argc, char **argv)
{
    simdjson::dom::parser parser;
    simdjson::dom::array events;
    if (argc != 2 || parser.load(argv[1])["traceEvents"].get(events)) {
        std::fprintf(stderr, "usage: import_simdjson TRACE.json, valid and with \"traceEvents\"\n");
        return 2;
    }
    std::printf("%s\n", simdjson::get_active_implementation()->name().c_str());
    return 0;
}
