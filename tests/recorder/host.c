/* A program that does not use CUDA itself. It first prints whether dlsym finds CUDA or NCCL. It then loads
 * each library, prints the result of its `run` function, and unloads it, unless the argument before its name
 * is "keep". */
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
