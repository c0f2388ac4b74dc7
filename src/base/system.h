// What the processor can do.
#ifndef TN_BASE_SYSTEM_H
#define TN_BASE_SYSTEM_H

#include <stddef.h>
#include <tenon/system.h>

#include "base/error.h"

typedef enum tn_isa { TN_ISA_GENERIC, TN_ISA_AVX2, TN_ISA_AVX512, TN_ISA_NEON } tn_isa;

bool tn_isa_available(tn_isa isa);

// The best instruction set that the processor has and TENON_ISA allows. If that variable holds an
// unknown name this fails, and still sets `isa`.
tenon_status tn_isa_choose(tn_isa *isa);

// The CPUs that a process's quotas amount to, or INT_MAX if it has none. `list` is its file of
// cgroups in /proc, and `root` is where they are mounted.
int tn_cgroup_cpus(const char *list, const char *root);

// The process's resident memory that no file backs, after free memory has been given back; or 0.
size_t tn_private_bytes(void);

#endif
