// Ctrl-C for a program whose own handler cannot raise a flag, such as an interpreter.
#ifndef TENON_INTERRUPT_H
#define TENON_INTERRUPT_H

#include <tenon/cancel.h>

TENON_BEGIN_DECLS

// Has SIGINT raise `cancel`, after it has called the process's handler as before. A process with no
// handler is left as it is. Installing a handler ends the effect, until this is called again.
//
// The process has one such flag, which must stay valid until another call replaces it. NULL is
// none. Only one thread may call this at a time.
TENON_API void tenon_cancel_on_interrupt(tenon_cancel *cancel);

TENON_END_DECLS
#endif
