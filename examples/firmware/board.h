/* The little that a program needs of a board under emulation. There is no heap. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program. What it returns becomes the exit code, or on an AVR is reported as "exit". */
int firmware(void);

void board_print(const char* text);
/* Prints a line "name value", with the value in hexadecimal. */
static inline void board_report(const char* name, uint64_t value) {
  char text[] = " 0x0000000000000000\n";
  for (char* digit = text + 18; value != 0; value >>= 4) *digit-- = "0123456789abcdef"[value & 15];
  board_print(name);
  board_print(text);
}

/* Only the Cortex-M boards have these two. The first is SysTick's count since the reset. */
uint64_t board_ticks(void);
/* The deepest that the stack has been, in bytes. */
uint32_t board_stack_used(void);

#ifdef __cplusplus
}
#endif
