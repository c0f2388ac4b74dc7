// The most arithmetic and memory traffic that some threads of this machine manage.
#ifndef TN_INSPECT_ROOF_H
#define TN_INSPECT_ROOF_H

// A rate that is not known is 0.
typedef struct tn_roof {
    double flops_per_second; // Of float32 multiply-adds, with the engine's instruction set.
    double bytes_per_second; // Read and written by a copy that no cache holds.
} tn_roof;

// Takes about a tenth of a second. Without the memory to copy, the bandwidth is not known.
tn_roof tn_measure_roof(int threads);

#endif
