/* The micro:bit's memory, which QEMU's mps2-an386 also has. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 16K
}

ENTRY(board_reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .samples : ALIGN(8) { *(.samples) . = ALIGN(8); } > FLASH
  .data : ALIGN(8) { board_data = .; *(.data*) . = ALIGN(4); } > RAM AT > FLASH
  .bss : ALIGN(8) { board_bss = .; *(.bss*) . = ALIGN(4); board_free = .; } > RAM
  board_data_image = LOADADDR(.data);
  board_stack = ORIGIN(RAM) + LENGTH(RAM);
}
