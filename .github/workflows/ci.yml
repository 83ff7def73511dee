# Checked with actionlint. It has not been run: see docs/tested.md.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Tests and lint, ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container:
      image: swift:6.3-bookworm
      # The tests kill processes, whose orphans someone must reap.
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Prepare the container
        run: |
          scripts/install-packages make
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      # First, so that the tests pack it and run the tarball and the .deb.
      - run: make standalone
      - run: make test
      - run: make lint
        if: ${{ !cancelled() }}

  # On Arm too, where the tests that need admin calls have no stand-in for a broker.
  kafka:
    name: Apache Kafka 4, ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container:
      image: swift:6.3-bookworm
      options: --init
    services:
      kafka:
        image: apache/kafka:4.1.1
        env:
          KAFKA_NODE_ID: 1
          KAFKA_PROCESS_ROLES: broker,controller
          KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
          KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
          KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
          # The job's container finds a service under its name.
          KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
          KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
          KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
          KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
          KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
          KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
        options: >-
          --health-cmd "/opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --list"
          --health-interval 10s --health-timeout 20s --health-retries 12
    env:
      TEST_KAFKA_BOOTSTRAP: kafka:9092
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Prepare the container
        run: |
          scripts/install-packages make
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: make end-to-end-test

  macos:
    name: Libraries on macOS
    runs-on: macos-26
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: brew install pkgconf openssl@3 librdkafka
      - run: swift --version
      # By target, since the program and its modules are for Linux only.
      - run: swift build --target AppAttest
      - run: swift build --target AttestmillClient
      - run: swift build --target AppAttestTesting
