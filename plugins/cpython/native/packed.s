# The file that `library.c` reads.

    .section .rodata.library,"",@
    .globl library_start, library_end
library_start:
    .incbin "library.bin"
    .size library_start, . - library_start
library_end:
    .int8 0
    .size library_end, 1
