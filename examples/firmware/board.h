/* The little that a program needs of a Cortex-M board under QEMU. There is no heap. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program. What it returns becomes QEMU's exit code. */
int firmware(void);

void board_print(const char* text);
/* Prints a line "name value", with the value in hexadecimal. */
void board_report(const char* name, uint64_t value);

/* SysTick's count since the reset. */
uint64_t board_ticks(void);
/* The deepest that the stack has been, in bytes. */
uint32_t board_stack_used(void);

#ifdef __cplusplus
}
#endif
