// Writing text that may come from a file, and so may hold any bytes.
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>
#include <tenon/tensor.h>

#include "base/error.h"
#include "base/text.h"

// Prints `text` with control characters and invalid UTF-8 as \xNN, and returns how many characters
// that took. A NULL stream only counts them.
int cli_print_escaped(FILE *stream, const char *text);

// The same on standard output, and then spaces up to `width`.
void cli_print_padded(const char *text, int width);

// Widens a column, if it must be, to hold `text`.
void cli_fit_column(int *width, const char *text);

// Prints "float32 [1,3,224,224]".
void cli_print_tensor_type(const tenon_tensor *tensor);

// "1.2 MB".
tn_phrase cli_bytes_text(uint64_t bytes);

// Prints "tenon: " and this thread's message on standard error.
void cli_print_error(void);

// The same for a warning, which takes the place of that message.
#define cli_warn(...) (tenon_error_set("warning: " __VA_ARGS__), cli_print_error())

// Sends on what has been printed, and fails if any of standard output could not be written.
tenon_status cli_flush_output(void);

#endif
