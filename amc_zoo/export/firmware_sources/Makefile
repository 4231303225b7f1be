# make TFLITE_MICRO=PATH                         builds ./receiver for this computer
# make TFLITE_MICRO=PATH TARGET=cortex-m4        builds receiver.elf with CMSIS-NN, for QEMU's board mps2-an386
# make TFLITE_MICRO=PATH [TARGET=...] check      also runs the test vector, and compares the classes and times
#
# PATH is a source tree of TensorFlow Lite Micro. THIRD_PARTY has its flatbuffers, gemmlowp and cmsis_nn.

TARGET := host
MAIN := main.cc
BUILD := build
LIBRARY_BUILD := $(BUILD)/tflite-micro
THIRD_PARTY := $(patsubst %/flatbuffers/include,%,$(firstword $(wildcard $(addsuffix /flatbuffers/include,\
    $(TFLITE_MICRO)/third_party $(TFLITE_MICRO)/tensorflow/lite/micro/tools/make/downloads))))
MICRO := $(TFLITE_MICRO)/tensorflow/lite/micro
include kernels.mk

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(wildcard $(MICRO)/micro_interpreter.h),)
$(error TFLITE_MICRO must be the directory that has tensorflow/lite/micro; got '$(TFLITE_MICRO)')
endif
endif

SOURCES := $(MAIN) receiver.cc front_end.cc model.cc tuner.cc
CORE_SOURCES := $(addprefix $(MICRO)/,$(addsuffix .cc,\
    debug_log flatbuffer_conversions flatbuffer_utils memory_helpers micro_allocation_info micro_allocator \
    micro_common micro_context micro_interpreter micro_interpreter_context micro_interpreter_graph micro_log \
    micro_op_resolver micro_resource_variable micro_utils \
    arena_allocator/non_persistent_arena_buffer_allocator arena_allocator/persistent_arena_buffer_allocator \
    arena_allocator/single_arena_buffer_allocator memory_planner/greedy_memory_planner \
    memory_planner/linear_memory_planner kernels/kernel_util)) $(wildcard $(MICRO)/kernels/internal/*.cc)
COMMON_SOURCES := $(wildcard $(KERNELS:%=$(MICRO)/kernels/%_common.cc))
FLAGS = -O2 -fno-math-errno -ffunction-sections -fdata-sections -MMD -DTF_LITE_STATIC_MEMORY -I. \
    $(addprefix -isystem ,$(TFLITE_MICRO) $(THIRD_PARTY)/flatbuffers/include $(THIRD_PARTY)/gemmlowp)

ifeq ($(TARGET),host)
PROGRAM := receiver
RUN := ./$(PROGRAM) < test_vector.cu8
KERNEL_DIRECTORIES := kernels
LINK := $(CXX)
else ifeq ($(TARGET),cortex-m4)
PROGRAM := receiver.elf
RUN := qemu-system-arm -machine mps2-an386 -nodefaults -display none -semihosting -icount shift=0 -kernel $(PROGRAM)
KERNEL_DIRECTORIES := kernels/cmsis_nn kernels
CC := arm-none-eabi-gcc
CXX := arm-none-eabi-g++
MACHINE := -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard --specs=nano.specs
FLAGS += $(MACHINE) -DNDEBUG -DCMSIS_NN $(addprefix -isystem $(THIRD_PARTY)/cmsis_nn,/ /Include)
# The C compiler links, since nothing needs the C++ library.
LINK := $(CC) $(MACHINE) --specs=rdimon.specs -nostartfiles -u _printf_float -T qemu/board.ld -Wl,--gc-sections
SOURCES += qemu/board.cc
CMSIS_SOURCES := $(wildcard $(addprefix $(THIRD_PARTY)/cmsis_nn/Source/,$(addsuffix Functions/*.c,\
    BasicMath Convolution FullyConnected NNSupport Pad Pooling Softmax Transpose)))
CMSIS_OBJECTS := $(CMSIS_SOURCES:$(THIRD_PARTY)/%=$(LIBRARY_BUILD)/$(TARGET)/%.o)
else
$(error TARGET must be host or cortex-m4; got '$(TARGET)')
endif

KERNEL_SOURCES := $(foreach name,$(KERNELS),$(firstword $(wildcard $(KERNEL_DIRECTORIES:%=$(MICRO)/%/$(name).cc))))
OBJECTS := $(SOURCES:%=$(BUILD)/$(TARGET)/%.o) $(KERNEL_SOURCES:$(MICRO)/%=$(LIBRARY_BUILD)/$(TARGET)/%.o)
COMBINED_OBJECTS := $(LIBRARY_BUILD)/$(TARGET)/core.o $(BUILD)/$(TARGET)/common.o
COMPILE = $(CXX) -std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics $(FLAGS) $(CXXFLAGS) -c -o $@

.PHONY: check clean
.DELETE_ON_ERROR:

$(PROGRAM): $(OBJECTS) $(COMBINED_OBJECTS) $(CMSIS_OBJECTS)
	@$(LINK) $^ $(LDFLAGS) -lm -o $@
	@echo "built $@"

check: $(PROGRAM)
	$(RUN) > $(BUILD)/$(TARGET)/output.jsonl
	@sed 's/, "length".*/}/' $(BUILD)/$(TARGET)/output.jsonl | diff test_vector.jsonl -
	@echo "$(PROGRAM) gives the expected classes on the test vector"

clean:
	rm -rf $(BUILD) receiver receiver.elf

$(BUILD)/$(TARGET)/%.cc.o: %.cc
	@mkdir -p $(@D) && echo "compiling $<"
	@$(COMPILE) -O3 -funroll-loops -Wall -Wextra $<

$(LIBRARY_BUILD)/$(TARGET)/%.cc.o: $(MICRO)/%.cc
	@mkdir -p $(@D) && echo "compiling $<"
	@$(COMPILE) $<

# Parsing the library's headers takes most of the time, so files whose names do not clash are compiled as one.
$(LIBRARY_BUILD)/$(TARGET)/core.o: $(CORE_SOURCES)
$(BUILD)/$(TARGET)/common.o: $(COMMON_SOURCES) kernels.mk
$(COMBINED_OBJECTS):
	@mkdir -p $(@D) && echo "compiling $@"
	@printf '#include "%s"\n' $(abspath $(filter %.cc,$^)) > $(@:.o=.cpp)
	@$(COMPILE) $(@:.o=.cpp)

$(LIBRARY_BUILD)/$(TARGET)/%.c.o: $(THIRD_PARTY)/%.c
	@mkdir -p $(@D) && echo "compiling $<"
	@$(CC) $(FLAGS) -O3 $(CFLAGS) -c $< -o $@

-include $(OBJECTS:.o=.d)
