# Builds CPython, and the C libraries that it uses, as static libraries for WASI.
#
# Every path is remapped and no date is kept, so the same sources give the same bytes on any machine.

export SOURCE_DATE_EPOCH := 0

SYSROOT := $(SOURCES)/wasi-libc/usr
BUILTINS := $(SOURCES)/compiler-rt/usr/lib/llvm-19/lib/clang/19/lib/wasi/libclang_rt.builtins-wasm32.a
CLANG := clang-22 --target=wasm32-wasi -Wno-deprecated --sysroot=$(SYSROOT)
LINKING := --no-wasm-opt -nodefaultlibs -lc $(BUILTINS)
REMAPPED := -g0 -ffile-prefix-map=$(SOURCES)=. -ffile-prefix-map=$(CURDIR)=. -ffile-prefix-map=$(HERE)=.
CROSS := --host=wasm32-unknown-wasi --build=x86_64-pc-linux-gnu CC='$(CLANG)' AR=llvm-ar RANLIB=llvm-ranlib \
	LDFLAGS='$(LINKING)'

# Each source is checked against its hash, and unpacked into a folder of its name.
$(SOURCES)/%/.unpacked: $(HERE)/sources.txt
	rm -rf $(@D) && mkdir -p $(@D)
	grep ' $* ' $< | { read -r hash name url; cd $(@D); \
		curl --fail --silent --show-error --location --retry 3 --output archive "$$url" && \
		echo "$$hash  archive" | sha256sum --check --quiet && \
		case "$$url" in \
			*.deb) llvm-ar p archive data.tar.xz | tar -xJ ;; \
			*) tar -xf archive --strip-components=1 ;; \
		esac; }
	test ! -e $(HERE)/$*.patch || patch --silent --directory=$(@D) --strip=1 < $(HERE)/$*.patch
	touch $@

$(SOURCES)/python/.unpacked: $(HERE)/python.patch

UNPACKED := $(foreach name,$(shell cut -d ' ' -f 2 $(HERE)/sources.txt),$(SOURCES)/$(name)/.unpacked)
.SECONDARY: $(UNPACKED)
.PHONY: sources
sources: $(UNPACKED)

ZLIB := adler32 crc32 deflate infback inffast inflate inftrees trees zutil
BZIP2 := blocksort bzlib compress crctable decompress huffman randtable
LIBRARIES := $(ZLIB:%=zlib/%.o) $(BZIP2:%=bzip2/%.o) sqlite.o xz/src/liblzma/.libs/liblzma.a

$(ZLIB:%=zlib/%.o) $(BZIP2:%=bzip2/%.o): %.o: $(UNPACKED)
	mkdir -p $(@D)
	$(CLANG) $(REMAPPED) -O2 -w -c $(SOURCES)/$*.c -o $@

sqlite.o: $(HERE)/native/sqlite.c $(UNPACKED)
	$(CLANG) $(REMAPPED) -O2 -w -I$(SOURCES)/sqlite/sqlite3 -c $< -o $@

xz/src/liblzma/.libs/liblzma.a: $(UNPACKED)
	mkdir -p xz
	cd xz && $(SOURCES)/xz/configure --quiet $(CROSS) CFLAGS='$(REMAPPED) -O2' \
		--disable-shared --disable-threads --disable-nls --disable-symbol-versions > configure.log
	$(MAKE) --silent -C xz/src/liblzma LDFLAGS= LIBTOOLFLAGS=--silent
	touch $@

# The libraries that come with CPython.
BUNDLED := Modules/_decimal/libmpdec/libmpdec.a Modules/expat/libexpat.a Modules/_hacl/libHacl_Hash_SHA2.a

# `$(1)` is a folder to build in, `$(2)` are further flags for the compiler, and `$(3)` is what those read.
define interpreter
$(1)/libpython3.13.a: $(UNPACKED) $(HERE)/Setup.local $(3)
	rm -rf $(1) && mkdir -p $(1)/Modules
	cp $(HERE)/Setup.local $(1)/Modules
	cd $(1) && CONFIG_SITE=$(SOURCES)/python/Tools/wasm/config.site-wasm32-wasi \
		../sources/python/configure --quiet --cache-file=../python.cache $(CROSS) PKG_CONFIG=false \
		--with-build-python=python3.13 --without-system-libmpdec --with-pymalloc --without-mimalloc --disable-test-modules \
		CPPFLAGS='$(foreach folder,zlib bzip2 xz/src/liblzma/api sqlite/sqlite3,-I$(SOURCES)/$(folder))' \
		OPT='-DNDEBUG -O3 -w' ac_cv_func_dlopen=no ZLIB_CFLAGS=-DUSE_ZLIB_CRC32
	$$(MAKE) --silent -C $(1) CFLAGS_NODIST='$(REMAPPED) -flto $(2)' libpython3.13.a $(BUNDLED)
endef
