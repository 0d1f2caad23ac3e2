/* A Cortex-M board under QEMU. */
#include "board.h"

extern uint32_t board_data[], board_data_image[], board_bss[], board_free[], board_stack[];

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define SYSTICK_CONTROL REGISTER(0xE000E010u)
#define SYSTICK_RELOAD REGISTER(0xE000E014u)
#define SYSTICK_VALUE REGISTER(0xE000E018u)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88u)
#define SYSTICK_TOP 0xFFFFFFu
#define UNTOUCHED 0xA5C3A5C3u

static volatile uint32_t wraps;

static void semihost(uint32_t call, const void* argument) {
  register uint32_t r0 __asm__("r0") = call;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static void stop(uint32_t code) {
  const uint32_t reason[] = {0x20026, code};
  semihost(0x20, reason);
}

void board_print(const char* text) { semihost(0x04, text); }

uint64_t board_ticks(void) {
  for (;;) {
    const uint32_t before = wraps;
    const uint32_t left = SYSTICK_VALUE;
    if (before == wraps && left != 0) return ((uint64_t)before << 24) + (SYSTICK_TOP - left);
  }
}

uint32_t board_stack_used(void) {
  const uint32_t* word = board_free;
  while (*word == UNTOUCHED) ++word;
  return (uintptr_t)board_stack - (uintptr_t)word;
}

static void on_tick(void) { wraps = wraps + 1; }
static void on_fault(void) { stop(99); }

void board_reset(void) {
#ifdef __ARM_FP
  COPROCESSOR_ACCESS |= 0xFu << 20;
  __asm__ volatile("dsb; isb");
#endif
  const uint32_t* image = board_data_image;
  volatile uint32_t* word = board_data;
  while ((uintptr_t)word < (uintptr_t)board_bss) *word++ = *image++;
  while ((uintptr_t)word < (uintptr_t)board_free) *word++ = 0;
  while ((uintptr_t)word + 128 < (uintptr_t)board_stack) *word++ = UNTOUCHED;
  SYSTICK_RELOAD = SYSTICK_TOP;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = 7;
  stop((uint32_t)firmware());
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[15])(void);
} vectors = {board_stack, {board_reset, on_fault, on_fault, [14] = on_tick}};
