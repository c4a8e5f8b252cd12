# Builds the guest's core module. `cargo xtask guests` runs it in a folder of its own, with the toolchain
# on the PATH and the WIT's bindings in `bindings/`.

HERE := $(patsubst %/,%,$(dir $(abspath $(firstword $(MAKEFILE_LIST)))))
SOURCES := $(CURDIR)/sources
SDK := $(HERE)/../../sdk-guest/arg_sdk

.DELETE_ON_ERROR:
.DEFAULT_GOAL := optimised.wasm

include $(HERE)/interpreter.mk

# Clang inlines by how often the scripts in `training` took each branch. A function's name in that profile
# has no folder, and code that is not in it is still made fast.
PROFILE := $(HERE)/training/cpython.proftext
PROFILING := -mllvm -static-func-full-module-prefix=false -mllvm -disable-vp -mllvm -pgso=false
$(eval $(call interpreter,counting,-fprofile-generate $(PROFILING)))
$(eval $(call interpreter,optimised,-fprofile-use=$(CURDIR)/cpython.profdata $(PROFILING),cpython.profdata))

cpython.profdata: $(PROFILE)
	llvm-profdata merge $< --output $@

packages/.installed: $(HERE)/requirements.txt
	rm -rf packages
	python3.13 -m pip install --quiet --root-user-action=ignore --no-deps --no-compile --require-hashes --only-binary=:all: \
		--platform=manylinux2014_x86_64 --target=packages --requirement=$<
	touch $@

library.bin: $(HERE)/pack.py packages/.installed $(UNPACKED) $(shell find $(HERE)/runtime $(SDK) -name '*.py')
	PYTHONHASHSEED=0 python3.13 -W ignore $< $@ $(SOURCES)/python/Lib packages $(HERE)/runtime $(SDK)

packed.o: $(HERE)/native/packed.s library.bin
	$(CLANG) -c $< -o $@

NATIVE := $(sort $(filter-out %/sqlite.c,$(wildcard $(HERE)/native/*.c)))
WRAPPED := strerror fstat __wasilibc_nocwd_fstatat __wasilibc_find_relpath_alloc
EMULATED := signal getpid process-clocks

# CPython's own limit on recursion in C is reached well within this. It comes first in memory, so that
# overflowing it would trap.
STACK_BYTES := 8388608

# All of CPython is optimised together, once, so that a change to our own code is quick to link.
%/python.o: %/libpython3.13.a
	wasm-ld --relocatable --lto-O3 --whole-archive $< $(BUNDLED:%=$*/%) -o $@
.PRECIOUS: %/python.o

%/linked.wasm: %/python.o $(LIBRARIES) packed.o $(NATIVE) $(wildcard $(HERE)/native/*.h) bindings/guest.c
	$(CLANG) $(REMAPPED) -O2 -DNDEBUG -Wall -mexec-model=reactor -I$* -I$(SOURCES)/python/Include \
		-I$(SOURCES)/python/Include/internal -Ibindings $(NATIVE) bindings/guest.c bindings/guest_component_type.o packed.o \
		$< $(LIBRARIES) $(EMULATED:%=-lwasi-emulated-%) $(LINKING) $(WRAPPED:%=-Wl,--wrap=%) \
		-Wl,--stack-first,-z,stack-size=$(STACK_BYTES),--strip-debug,--fatal-warnings $(LINK_$*) -o $@

# So that the counts can be read from outside.
COUNTERS := $(foreach section,data cnts names,__start___llvm_prf_$(section) __stop___llvm_prf_$(section))
LINK_counting := $(foreach symbol,$(COUNTERS) __llvm_profile_raw_version,-Wl,--export=$(symbol)) \
	-Wl,--unresolved-symbols=ignore-all,--no-gc-sections

# Splitting the data at its zeros would give the snapshot more segments than a module may have.
optimised.wasm: optimised/linked.wasm
	wasm-opt -O3 --skip-pass=memory-packing --strip-producers $< -o $@
