// What every fuzz target includes. A target is a file fuzz_<name>.c that defines `fuzz_input`.
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <string.h>
#include <tenon/tenon.h>

// Tries one input, and frees all that it made. The limits are small by then, so that no input can
// ask for gigabytes.
void fuzz_input(const uint8_t *data, size_t size);

// Makes a finding of a condition that does not hold.
#define fuzz_assert(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

// For a call that has no reason to fail.
#define fuzz_assert_ok(call) fuzz_assert((call) == TENON_OK)

// Whether a call that may fail succeeded. A failure that leaves no message is a finding.
#define fuzz_try(call) (fuzz_forget_message(), fuzz_succeeded(call, #call, __FILE__, __LINE__))

// The path of `name` in a folder of this process's own. It stays valid until the input ends.
const char *fuzz_path(const char *name);

// The same, after writing the bytes there.
const char *fuzz_file(const char *name, const void *data, size_t size);

// The bytes with a NUL after them, which also stay valid until the input ends.
char *fuzz_text(const void *data, size_t size);

// The macros' helpers.
_Noreturn void fuzz_fail(const char *what, const char *file, int line);
void fuzz_forget_message(void);
bool fuzz_succeeded(tenon_status status, const char *call, const char *file, int line);

// libFuzzer's entry points, which replay.c calls too.
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
