/* A program with no CUDA of its own. It loads each library in turn, prints what its `run` gives, and unloads
 * it unless its name follows "keep". It also prints whether it can find CUDA or NCCL by name. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    printf("%d\n", dlsym(RTLD_DEFAULT, "cudaMalloc") || dlsym(RTLD_DEFAULT, "ncclAllReduce"));
    for (int i = 1; i < argc; i++) {
        int keep = strcmp(argv[i], "keep") == 0;
        void *library = dlopen(argv[i += keep], RTLD_NOW | RTLD_LOCAL);
        int (*run)(void) = library ? (int (*)(void))dlsym(library, "run") : NULL;
        if (!run)
            return 1;
        printf("%d\n", run());
        if (!keep)
            dlclose(library);
    }
    return 0;
}
