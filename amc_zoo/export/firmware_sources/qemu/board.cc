// Start-up code for QEMU's mps2-an386, a Cortex-M4. Standard input is the test vector, read through semihosting.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], heap_start[], heap_end[], stack_top[];
void initialise_monitor_handles();
void __libc_init_array();
int RunMain(int, char**) __asm__("main");  // C++ forbids a call of main by its own name

void* __dso_handle;
void _init() {}
void _fini() {}

// Only the C library's stdio allocates memory.
void* _sbrk(int increment) {
  static char* top = heap_start;
  if (increment > heap_end - top) return reinterpret_cast<void*>(-1);
  top += increment;
  return top - increment;
}

void HandleReset() {
  auto* coprocessor_access = reinterpret_cast<volatile uint32_t*>(0xE000ED88);
  *coprocessor_access |= 0xF << 20;  // enables the FPU
  __asm__ volatile("dsb\n isb" ::: "memory");
  std::memcpy(data_start, data_image, data_end - data_start);
  std::memset(bss_start, 0, bss_end - bss_start);
  initialise_monitor_handles();
  __libc_init_array();
  std::exit(std::freopen("test_vector.cu8", "rb", stdin) ? RunMain(0, nullptr) : 1);
}

void HandleFault() { std::_Exit(3); }

__attribute__((section(".vectors"), used)) const void* const kVectors[] = {
    stack_top, reinterpret_cast<void*>(HandleReset), reinterpret_cast<void*>(HandleFault),
    reinterpret_cast<void*>(HandleFault)};
}

// Virtual destructors refer to this, although nothing is allocated with new.
void operator delete(void*) noexcept { std::abort(); }
void operator delete(void*, size_t) noexcept { std::abort(); }
