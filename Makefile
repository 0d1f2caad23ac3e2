# Each target installs what it needs, and says so.
#   make demo          train and use both learners on real data
#   make test          every test and linter
#   make bench         fitlet beside its peers; ONLY="svm" picks suites
#   make papers        the two papers' results, into docs/papers.md; ONLY="svm_table_1" picks some
#   make docs          the manual as a site, in build/site
#   make format        rewrite the sources in the project's style
#   make wheel         the sdist and a self-contained wheel, in dist/
#   make package       a .deb and a .tar.gz of the command and the C++ library, in dist/
# `make test` leaves out these, which each take a build of their own:
#   make test-oldest   the Python tests with the oldest dependencies; PYTHON=python3.10
#   make test-newest   the same with the newest; ONLY="-k svm" picks tests
#   make test-aarch64  the C++ tests cross-built for 64-bit Arm, under QEMU

PYTHON ?= python3
FUZZ_SECONDS ?= 4
BIN := .venv/bin
APT := scripts/install_system_packages.sh
PYTEST := env -u MAKEFLAGS $(BIN)/pytest -q
# The newest installed version of an LLVM tool.
llvm = $(firstword $(shell which $1-22 $1-19 $1))
CPP_FILES = $(shell find include src cli rtl python tests bench examples -name '*.[ch]pp' -o -name '*.[ch]')

# A cross-build needs the libraries for its own processor, and shares the rest.
COMMON_PACKAGES := cmake ninja-build nlohmann-json3-dev libcli11-dev libfast-float-dev libprotozero-dev
LIBRARIES := libboost-context-dev libfmt-dev libhwy-dev libutf8proc-dev
TEST_LIBRARIES := libgtest-dev libgmock-dev librapidcheck-dev zlib1g-dev

# Debian cannot install ISA-L for two processors at once, so a cross-build downloads it.
CPP_PACKAGES := g++ $(COMMON_PACKAGES) $(LIBRARIES) libisal-dev
BUILD_PACKAGES := $(CPP_PACKAGES) ca-certificates python3-venv python3-dev
DEVICE_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev \
  qemu-system-arm gcc-avr avr-libc simavr gcc-riscv64-unknown-elf qemu-user \
  verilator iverilog yosys nextpnr-ice40
# By version, since a plain `clang` may be too old for libstdc++'s ranges.
LLVM_PACKAGES := 'clang-22|clang-19' 'clang-format-22|clang-format-19' \
  'clang-tidy-22|clang-tidy-19' 'libomp-22-dev|libomp-19-dev' \
  'libclang-rt-22-dev|libclang-rt-19-dev'
TEST_PACKAGES := $(DEVICE_PACKAGES) $(LLVM_PACKAGES) $(TEST_LIBRARIES) \
  libeigen3-dev libdlib-dev libsvm-dev libsvm-tools acl doxygen
AARCH64_PACKAGES := g++-aarch64-linux-gnu qemu-user $(COMMON_PACKAGES) libeigen3-dev \
  $(addsuffix :arm64,libgomp1 $(LIBRARIES) $(TEST_LIBRARIES))

.PHONY: demo test bench papers format build test-cpp test-python test-sanitize lint
.PHONY: build-sanitize test-fuzz test-threads test-aarch64 test-install wheel package
.PHONY: build-release build-packages test-packages test-oldest test-newest docs

# The Python packages download while the compiler works.
demo: build-packages
	@$(MAKE) --no-print-directory -j2 build-release .venv/has-demo
	$(BIN)/python scripts/demo.py build/release/cli/fitlet demo

build-release: build-packages
	cmake --preset release
	cmake --build --preset release

# Two at a time, since installing and much of the testing keep only one core busy. The Python tests
# are the longest such job, so they start first, and the other builds give way to them with `nice`.
# Make passes over a job whose prerequisite is running, so the build has a round of its own.
test: build-packages
	@$(MAKE) --no-print-directory -j2 -Otarget build
	@$(MAKE) --no-print-directory -j2 -Otarget --assume-old=build test-python test-install \
	  test-sanitize test-threads lint test-fuzz test-cpp docs

build: .venv/has-test test-packages
	cmake --preset dev -DFITLET_BUILD_BENCH=ON
	cmake --build --preset dev

test-cpp: build
	build/dev/tests/fitlet_tests --gtest_brief=1
	build/dev/tests/ridge/allocation_test --gtest_brief=1

build-sanitize: test-packages
	CXX=$(call llvm,clang++) cmake --preset sanitize
	nice cmake --build --preset sanitize

test-sanitize: build-sanitize
	build/sanitize/tests/fitlet_tests --gtest_brief=1

test-fuzz: build-sanitize
	scripts/fuzz.sh $(FUZZ_SECONDS)

# ThreadSanitizer cannot follow a fork, nor see the locks inside the OpenMP runtime.
test-threads: test-packages
	CXX=$(call llvm,clang++) cmake --preset threads
	nice cmake --build --preset threads
	TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
	  build/threads/tests/fitlet_tests --gtest_brief=1 --gtest_filter='-*ForkedChild'

# QEMU 7 aborts when a forked child starts a thread.
test-aarch64:
	@$(APT) $(AARCH64_PACKAGES)
	cmake --preset aarch64
	cmake --build --preset aarch64
	GTEST_FILTER='-*ForkedChild' ctest --test-dir build/aarch64 --output-on-failure

test-python: build
	$(PYTEST) --ignore tests/install

test-install: build
	nice $(PYTEST) tests/install

test-oldest test-newest: test-%: build-packages
	scripts/test_versions.sh $* $(PYTHON) $(ONLY)

lint: build
	@$(call llvm,clang-format) --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@echo clang-tidy; nice scripts/tidy.sh $(call llvm,clang-tidy) build/dev \
	  $(filter-out rtl/%,$(filter %.cpp,$(CPP_FILES)))

format: .venv/has-test test-packages
	@$(call llvm,clang-format) -i $(CPP_FILES)
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

docs: build
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# A peer's start-up must not include compiling its modules. A few of their files are not valid Python.
bench: .venv/has-bench build
	-@$(BIN)/python -m compileall -qq -j0 .venv/lib
	PYTHONPATH=python $(BIN)/python bench/run.py $(ONLY)

papers: .venv/has-test test-packages
	cmake --preset dev -DFITLET_BUILD_BENCH=ON
	cmake --build --preset dev --target fitlet_cli core_in_source one_row
	PYTHONPATH=python:bench $(BIN)/python -m papers $(ONLY)

wheel: .venv/has-wheel
	scripts/build_wheel.sh dist

package:
	@$(APT) $(CPP_PACKAGES) dpkg-dev file
	cmake --preset release
	cmake --build --preset release
	cpack --config build/release/CPackConfig.cmake -B build/release/package
	mkdir -p dist
	cp build/release/package/fitlet* dist

build-packages:
	@$(APT) $(BUILD_PACKAGES)

test-packages: build-packages
	@$(APT) $(TEST_PACKAGES)

# Python compiles a module when it is first imported, and most of these never are.
.venv/has-%: Makefile pyproject.toml | build-packages
	@echo "==> Installing the Python packages for '$*' into .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --no-compile 'pip>=25.1'
	@$(BIN)/pip install --quiet --no-compile --group $*
	@touch $@
