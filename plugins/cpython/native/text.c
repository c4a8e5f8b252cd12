#include "native.h"

size_t valid_utf8(const uint8_t *text, size_t length) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    size_t at = 0;
    while (at < length) {
        uint32_t point = text[at];
        size_t more = (point >= 0xC0) + (point >= 0xE0) + (point >= 0xF0);
        if ((point >= 0x80 && more == 0) || point > 0xF4 || more >= length - at) return at;
        if (more > 0) point &= 0x3FU >> more;
        for (size_t next = 1; next <= more; next++) {
            if ((text[at + next] & 0xC0) != 0x80) return at;
            point = point << 6 | (text[at + next] & 0x3FU);
        }
        if (point < least[more] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return at;
        at += 1 + more;
    }
    return at;
}
