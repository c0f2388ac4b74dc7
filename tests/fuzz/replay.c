// Gives a target the files that are named, in builds that have no libFuzzer.
#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "Usage: %s FILE...\n", argv[0]);
        return 2;
    }
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        tn_blob *input;
        fuzz_assert_ok(tn_blob_open(argv[i], &input));
        LLVMFuzzerTestOneInput(input->data, input->size);
        tn_blob_release(input);
    }
    return 0;
}
