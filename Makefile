# Every target does its own set-up, in .venv and build/.
PYTHON ?= python3
JOBS ?= $(shell nproc)
SANITIZERS ?= address thread
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 120
FUZZ_CXX ?= $(firstword $(wildcard /usr/bin/clang++-1[6-9] /usr/bin/clang++-[2-9][0-9]) clang++)
# ASan's frames are several times larger, so an expression at the limit of depth would overflow the usual stack.
DEEP_STACK := ulimit -s 65536
BIN := $(CURDIR)/.venv/bin
SITE = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
export PATH := $(BIN):$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

.PHONY: build build-tests demo test sanitize fuzz lint format check-install bench calibrate clean

build: build/.installed
	@cmake --build build --target _core_stub
	@cmake --install build --prefix "$(SITE)" >/dev/null
	@cp -p build/_core.pyi python/jumar/  # mypy and editors look for it beside the source

build-tests: build
	@scripts/prerequisites test
	@grep -q '^JUMAR_TESTS:BOOL=ON' build/CMakeCache.txt || cmake -S . -B build -DJUMAR_TESTS=ON >/dev/null
	@cmake --build build --target jumar_tests

demo: build
	jumar run examples/matmul_bias_gelu.py
	jumar compile -o build/demo examples/matmul_bias_gelu.py >/dev/null

test: build-tests
	build/jumar_tests --gtest_brief=1
	pytest -q -n $(JOBS)

sanitize: $(SANITIZERS:%=sanitize-%)

sanitize-%: .venv/.ready
	@scripts/prerequisites test
	@cmake -S . -B build/$* -G Ninja -DJUMAR_TESTS=ON -DJUMAR_SANITIZE=$* >/dev/null
	@cmake --build build/$* --target jumar_tests
	$(DEEP_STACK) && build/$*/jumar_tests --gtest_brief=1

fuzz: $(FUZZERS:%=fuzz-%)

fuzz-%: .venv/.ready
	@command -v $(FUZZ_CXX) >/dev/null || { echo "Fuzzing needs clang 16 or later. On Debian or Ubuntu: sudo apt-get install clang-16 libclang-rt-16-dev llvm-16" >&2; exit 1; }
	@cmake -S . -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=$(FUZZ_CXX) -DJUMAR_FUZZ=ON -DJUMAR_SANITIZE=address >/dev/null
	@cmake --build build/fuzz --target jumar_fuzz_$*
	$(DEEP_STACK) && tests/fuzz/run $* $(FUZZ_SECONDS)

lint: build-tests
	scripts/lint

format: .venv/.ready
	scripts/lint --fix

check-install: .venv/.ready
	scripts/check-install

bench: build $(if $(filter triton,$(or $(SECTIONS),triton)),build/stock-triton/.ready)
	jumar run benchmarks/run.py $(SECTIONS)

calibrate: build
	python -m calibration

clean:
	rm -rf build

.venv/.ready: requirements-dev.txt
	@scripts/prerequisites build
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	@touch $@

# The baseline for Triton kernels. Only the benchmark's child process sees it.
build/stock-triton/.ready: .venv/.ready
	$(BIN)/python -m pip install -q --no-deps --upgrade --target $(@D) triton==3.6.0
	@touch $@

build/.installed: .venv/.ready pyproject.toml
	$(BIN)/python -m pip install -q --no-build-isolation -e . --config-settings=build-dir=build
	@touch $@
