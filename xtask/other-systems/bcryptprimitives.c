// Rust's standard library takes its randomness from this library, which wine 8 lacks.

#include <stddef.h>

unsigned char SystemFunction036(void *buffer, unsigned long length);

int ProcessPrng(unsigned char *buffer, size_t length) { return SystemFunction036(buffer, (unsigned long)length); }
