#include "import/chrome/python_frames.h"

#include "import/xla/xla.h"

#include <stdlib.h>

/* Kineto removes the folders of sys.path from the start of each file's path, so the user's "train.py" looks
 * just like the standard library's "enum.py". These lists tell them apart by the first part of the path. A
 * package that is not listed counts as the user's code. */
static const char STANDARD_MODULES[] =
    " _collections_abc _weakrefset abc argparse ast asyncio base64 bisect codecs collections concurrent "
    "contextlib contextvars copy copyreg csv ctypes dataclasses datetime dis encodings enum fnmatch "
    "functools genericpath glob gzip hashlib heapq http importlib inspect io json linecache logging "
    "multiprocessing numbers operator os pathlib pickle posixpath pprint queue random re runpy selectors "
    "shutil signal socket ssl string subprocess tarfile tempfile textwrap threading tokenize traceback "
    "types typing unittest urllib uuid warnings weakref zipfile ";
static const char INSTALLED_PACKAGES[] =
    " IPython PIL _pytest accelerate aiter apex cupy deepspeed diffusers einops flash_attn flashinfer "
    "ipykernel kernspan lightning lightning_fabric megatron numpy pandas peft pluggy pytorch_lightning "
    "ray scipy sgl_kernel sglang sklearn sympy timm tokenizers torch torchaudio torchmetrics torchrec "
    "torchvision tqdm transformer_engine transformers triton typing_extensions vllm wandb xformers ";

/* Each word in `list` has a space before and after it. */
static bool list_has(const char *list, const char *word, size_t length)
{
    char spaced[32] = " ";
    if (length > sizeof spaced - sizeof "  ")
        return false;
    memcpy(spaced + 1, word, length);
    spaced[1 + length] = ' ';
    return strstr(list, spaced);
}

/* A file such as "<string>" or "<frozen os>" is generated code, or part of the interpreter. */
static bool is_user_file(const char *file)
{
    size_t length = strcspn(file, "/. ");
    return *file != '<' && !is_library_path(file) && !list_has(STANDARD_MODULES, file, length) &&
           !list_has(INSTALLED_PACKAGES, file, length);
}

/* Returns the "(" of the first "(12): " in the text, or NULL. A path may have other parentheses. */
static const char *find_line_number(const char *text)
{
    for (const char *open = strchr(text, '('); open; open = strchr(open + 1, '(')) {
        size_t digits = strspn(open + 1, "0123456789");
        if (digits > 0 && strncmp(open + 1 + digits, "): ", strlen("): ")) == 0)
            return open;
    }
    return NULL;
}

void python_frames_add(Trace *trace, NameId name)
{
    if (id_map_get(&trace->stacks.python_frames, name, 0) != NONE)
        return;
    const char *text = names_text(&trace->names, name), *open = find_line_number(text);
    if (*text == '$')
        xla_add_python_frame(trace, name);
    if (!open || *text == '$')
        return;
    char *close;
    unsigned long line = strtoul(open + 1, &close, 10);
    StackFrame frame = {.file = names_intern(&trace->names, text, open - text),
                        .line = line <= UINT32_MAX ? line : 0};
    frame.function = names_add(&trace->names, close + strlen("): "));
    frame.is_user_code = is_user_file(names_text(&trace->names, frame.file));
    *id_map_at(&trace->stacks.python_frames, name, 0) = stack_tables_add_frame(&trace->stacks, &frame);
}
