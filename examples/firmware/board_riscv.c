/* A 32-bit RISC-V core with no C library, under qemu-riscv32, which answers Linux's system calls.
 */
#include <stddef.h>

#include "board.h"

enum { WRITE = 64, EXIT = 93, STANDARD_OUTPUT = 1 };

static void call(long number, long first, const void* second, long third) {
  register long a0 __asm__("a0") = first;
  register const void* a1 __asm__("a1") = second;
  register long a2 __asm__("a2") = third;
  register long a7 __asm__("a7") = number;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

void board_print(const char* text) {
  for (; *text != '\0'; ++text) call(WRITE, STANDARD_OUTPUT, text, 1);
}

void board_reset(void) { call(EXIT, firmware(), NULL, 0); }

/* A compiler may call these two in any program. */
void* memset(void* to, int value, size_t size) {
  for (volatile char* byte = to; size > 0; --size) *byte++ = (char)value;
  return to;
}

void* memcpy(void* to, const void* from, size_t size) {
  for (size_t at = 0; at < size; ++at) ((volatile char*)to)[at] = ((const char*)from)[at];
  return to;
}
