// What surrounds each input: small limits, a folder, and memory that lasts as long as the input.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "fuzz.h"

static const struct {
    tenon_limit limit;
    uint64_t bound;
} small_limits[] = {
    {TENON_LIMIT_FILE_BYTES, 64 << 20},  {TENON_LIMIT_NODES, 2000},
    {TENON_LIMIT_TENSOR_BYTES, 1 << 20}, {TENON_LIMIT_PLAN_BYTES, 64 << 20},
    {TENON_LIMIT_LOOP_TRIPS, 50},        {TENON_LIMIT_IMAGE_PIXELS, 1 << 16},
    {TENON_LIMIT_POINTS, 1 << 14},       {TENON_LIMIT_SESSION_BYTES, 96 << 20},
};

static char *folder;

void fuzz_fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\nThe last message: %s\n", file, line, what,
            tenon_error_message());
    abort();
}

void fuzz_forget_message(void) {
    tenon_error_set("%s", "");
}

bool fuzz_succeeded(tenon_status status, const char *call, const char *file, int line) {
    const char *message = tenon_error_message();
    size_t length = strlen(message);
    // One that ends in ": " says where, and not what.
    if (status != TENON_OK && (length < 2 || strcmp(message + length - 2, ": ") == 0))
        fuzz_fail(call, file, line);
    return status == TENON_OK;
}

// ---- Memory for one input

typedef struct block {
    struct block *next;
    char text[];
} block;

static block *blocks;

static char *new_text(size_t length) {
    block *added = malloc(sizeof *added + length + 1);
    fuzz_assert(added);
    added->next = blocks;
    added->text[length] = '\0';
    blocks = added;
    return added->text;
}

static void free_blocks(void) {
    for (block *next; blocks; blocks = next) {
        next = blocks->next;
        free(blocks);
    }
}

char *fuzz_text(const void *data, size_t size) {
    char *text = new_text(size);
    tn_copy(text, data, size);
    return text;
}

// ---- Files

const char *fuzz_path(const char *name) {
    char *path = new_text(strlen(folder) + 1 + strlen(name));
    sprintf(path, "%s/%s", folder, name);
    return path;
}

const char *fuzz_file(const char *name, const void *data, size_t size) {
    const char *path = fuzz_path(name);
    FILE *file = fopen(path, "wb");
    fuzz_assert(file && (!size || fwrite(data, size, 1, file) == 1) && fclose(file) == 0);
    return path;
}

// AddressSanitizer cannot see a read past the end of a mapped file. So the linker sends the
// library's calls here, and they get a copy of the exact size.
tenon_status __real_tn_blob_open(const char *path, tn_blob **blob);
tenon_status __wrap_tn_blob_open(const char *path, tn_blob **blob);

tenon_status __wrap_tn_blob_open(const char *path, tn_blob **blob) {
    *blob = NULL;
    tn_blob *mapped;
    TN_TRY(__real_tn_blob_open(path, &mapped));
    tenon_status status = tn_blob_copy(mapped->data, mapped->size, blob);
    tn_blob_release(mapped);
    return status;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// ---- The entry points

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    for (size_t i = 0; i < TN_COUNT_OF(small_limits); i++)
        fuzz_assert_ok(tenon_limit_set(small_limits[i].limit, small_limits[i].bound));
    const char *parent = getenv("TMPDIR");
    fuzz_assert(asprintf(&folder, "%s/tenon-fuzz-XXXXXX", parent ? parent : "/tmp") > 0);
    fuzz_assert(mkdtemp(folder) && atexit(remove_folder) == 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input(data, size);
    free_blocks();
    return 0;
}
