/* QEMU's mps2-an386. The stack and stdio's heap are sections, so `arm-none-eabi-size` counts all RAM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
ENTRY(HandleReset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .init_array : { __init_array_start = .; KEEP(*(SORT(.init_array*))) __init_array_end = .; } > FLASH

  /* The stack comes first, so that an overflow leaves the RAM and cannot corrupt data unnoticed. */
  .stack (NOLOAD) : { stack_bottom = .; . += 4K; stack_top = .; } > RAM
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  .heap (NOLOAD) : ALIGN(8) { heap_start = .; end = .; . += 4K; heap_end = .; } > RAM
}
