PREFIX ?= /usr/local
LIBRARIES = pkg-config librdkafka-dev libssl-dev liblmdb-dev libxxhash-dev libzstd-dev libcurl4-openssl-dev libmicrohttpd-dev libjemalloc-dev
SWIFT_SOURCES = Package.swift Sources Tests $(wildcard benchmarks/Driver fuzz examples)
PYTHON = .build/python/bin
REQUIREMENTS = $(wildcard docker/requirements.txt Tests/EndToEnd/requirements.txt examples/requirements.txt benchmarks/requirements.txt scripts/requirements.txt)
# With the Swift runtime linked in, so that it runs where Swift is not installed.
STANDALONE = .build/standalone/release/attestmill

.PHONY: build demo check test unit-test end-to-end-test lint simulate fuzz bench install dist standalone libraries clean

build: libraries
	swift build -c release --product attestmill

demo: build
	.build/release/attestmill demo

# The quick loop: a debug build, the formatter's check, and the tests of the modules named by ONLY.
ONLY = EncodingTests|AppAttestTests|RulesTests
check: libraries
	swift format lint --strict --parallel --recursive $(SWIFT_SOURCES)
	swift test --disable-swift-testing --filter '$(ONLY)'

test: unit-test end-to-end-test

# In release, because the simulator and the curve tests run thousands of cases, and so that one build serves both.
unit-test: libraries
	swift test -c release --disable-testable-imports --disable-swift-testing

# Two files at a time, since these tests mostly wait.
end-to-end-test: build $(PYTHON)/pytest
	@scripts/install-packages jq ca-certificates dpkg-dev groff-base curl nginx-light golang-go golang-golang-x-mod-dev
	$(PYTHON)/pytest --numprocesses 2 --dist loadfile Tests/EndToEnd

lint: $(PYTHON)/pytest
	swift format lint --strict --parallel --recursive $(SWIFT_SOURCES)
	$(PYTHON)/ruff check .
	$(PYTHON)/ruff format --check .
	$(PYTHON)/mypy

# PARTS picks some. BENCH_RELEASE names a built release 0.1.0 to compare with, and TEST_KAFKA_BOOTSTRAP a real cluster.
bench: libraries $(PYTHON)/pytest
	scripts/install-packages openssl gcc git
	swift build -c release
	$(PYTHON)/python benchmarks/run.py $(PARTS)

simulate: libraries
	scripts/simulate

fuzz: libraries
	fuzz/run

standalone: libraries
	swift build -c release --product attestmill --static-swift-stdlib --scratch-path .build/standalone

install: standalone
	scripts/stage $(STANDALONE) "$(DESTDIR)$(PREFIX)"

dist: standalone
	scripts/install-packages dpkg-dev
	scripts/dist $(STANDALONE) dist

libraries:
	@scripts/install-packages $(LIBRARIES)

$(PYTHON)/pytest: $(REQUIREMENTS)
	@scripts/install-packages python3-venv
	python3 -m venv .build/python
	$(PYTHON)/pip install --quiet --disable-pip-version-check $(addprefix -r ,$(REQUIREMENTS))
	@touch $@

clean:
	rm -rf .build dist
