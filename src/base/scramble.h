// Seeded numbers that are the same on every machine.
#ifndef TN_BASE_SCRAMBLE_H
#define TN_BASE_SCRAMBLE_H

#include <stdint.h>

// From one number of a stream to the next.
#define TN_SCRAMBLE_STEP UINT64_C(0x9E3779B97F4A7C15)

// SplitMix64: bits that look random, and differ for every number.
static inline uint64_t tn_scramble(uint64_t number) {
    uint64_t bits = number + TN_SCRAMBLE_STEP;
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

#endif
