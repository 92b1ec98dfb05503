/* Loads a shared library the way Python loads an extension, so that no CUDA symbol is global, and runs its
 * main function. */
#include "program.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        (void)fprintf(stderr, "usage: %s local|deepbind LIBRARY ARGUMENT...\n", argv[0]);
        return 2;
    }
    void *library =
        dlopen(argv[2], RTLD_NOW | RTLD_LOCAL | (strcmp(argv[1], "deepbind") == 0 ? RTLD_DEEPBIND : 0));
    int (*library_main)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
    if (!library_main) {
        (void)fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return library_main(argc - 2, argv + 2);
}
