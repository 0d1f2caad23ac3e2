/* An ATmega328P, as on an Arduino Uno, under simavr. It prints on the serial port. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#include "board.h"

void board_print(const char* text) {
  for (; *text != '\0'; ++text) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)*text;
  }
}

int main(void) {
  UCSR0B = _BV(TXEN0);
  board_report("exit", (uint64_t)firmware());
  /* This ends the simulation. */
  cli();
  sleep_mode();
}
