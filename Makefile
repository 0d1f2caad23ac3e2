# Each target installs what it needs, and says so.
#   make demo     train and use both learners on real data
#   make test     every test and linter
#   make bench    fitlet beside its peers; ONLY="svm" picks suites
#   make format   rewrite the sources in the project's style

PYTHON ?= python3
FUZZ_SECONDS ?= 2
CLANG = $(firstword $(shell which clang++-22 clang++-19 clang++))
BIN := .venv/bin
APT := scripts/install_system_packages.sh
CPP_FILES = $(shell find include src cli rtl python tests bench examples -name '*.[ch]pp' -o -name '*.[ch]')

BUILD_PACKAGES := g++ cmake ninja-build ca-certificates python3-venv python3-dev zlib1g-dev \
  libhwy-dev libfmt-dev nlohmann-json3-dev libcli11-dev
DEVICE_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev \
  qemu-system-arm verilator yosys nextpnr-ice40
TEST_PACKAGES := $(BUILD_PACKAGES) $(DEVICE_PACKAGES) \
  libgtest-dev libgmock-dev librapidcheck-dev libeigen3-dev \
  libdlib-dev libsvm-dev libsvm-tools 'clang-format-22|clang-format-19|clang-format' \
  'clang-tidy-22|clang-tidy-19|clang-tidy' 'libomp-22-dev|libomp-19-dev|libomp-dev' \
  'clang-22|clang-19|clang' 'libclang-rt-22-dev|libclang-rt-19-dev|libclang-rt-dev'

.PHONY: demo test bench format build test-cpp test-python test-sanitize lint
.PHONY: build-sanitize test-fuzz test-threads

demo: .venv/has-demo
	cmake --preset release
	cmake --build --preset release
	$(BIN)/python scripts/demo.py build/release/cli/fitlet demo

# Two at a time, since much of the testing keeps only one core busy.
test: .venv/has-test
	@$(MAKE) --no-print-directory -j2 -Otarget test-cpp test-python lint test-sanitize test-fuzz

build: .venv/has-test
	cmake --preset dev -DFITLET_BUILD_BENCH=ON
	cmake --build --preset dev

test-cpp: build
	build/dev/tests/fitlet_tests --gtest_brief=1
	build/dev/tests/ridge/allocation_test --gtest_brief=1

build-sanitize: .venv/has-test
	CXX=$(CLANG) cmake --preset sanitize
	cmake --build --preset sanitize

test-sanitize: build-sanitize
	build/sanitize/tests/fitlet_tests --gtest_brief=1

test-fuzz: build-sanitize
	scripts/fuzz.sh $(FUZZ_SECONDS)

# Not part of `make test`, since it takes a third build. ThreadSanitizer cannot follow a fork.
test-threads: .venv/has-test
	CXX=$(CLANG) cmake --preset threads
	cmake --build --preset threads
	build/threads/tests/fitlet_tests --gtest_brief=1 --gtest_filter='-*ForkedChild'

test-python: build
	env -u MAKEFLAGS $(BIN)/pytest -q

lint: build
	@scripts/llvm_tool.sh clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	cmake --preset lint >/dev/null
	@echo clang-tidy; printf '%s\n' $(filter-out rtl/%,$(filter %.cpp,$(CPP_FILES))) | \
	  xargs -n 4 -P "$$(nproc)" scripts/llvm_tool.sh clang-tidy --quiet -p build/lint \
	    --extra-arg=-Wno-unknown-warning-option

format: .venv/has-test
	@scripts/llvm_tool.sh clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

bench: .venv/has-bench build
	PYTHONPATH=python $(BIN)/python bench/run.py $(ONLY)

.venv/has-demo: PACKAGES = $(BUILD_PACKAGES)
.venv/has-test .venv/has-bench: PACKAGES = $(TEST_PACKAGES)
.venv/has-%: Makefile pyproject.toml
	@$(APT) $(PACKAGES)
	@echo "==> Installing the Python packages for '$*' into .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet 'pip>=25.1'
	@$(BIN)/pip install --quiet --group $*
	@touch $@
