# A pool on one machine, for development: one broker, no login, ports on loopback only.
# Put your App ID in policy.json, then: docker compose -f docker/compose.yaml up --build
name: attestmill

x-attestmill: &attestmill
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    ATTESTMILL_BOOTSTRAP_SERVER: kafka:19092
  read_only: true
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  init:
    <<: *attestmill
    command: [init, --policy, /etc/attestmill/policy.json, --partitions, "12"]
    volumes: ["./policy.json:/etc/attestmill/policy.json:ro"]
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *attestmill
    deploy: {replicas: 2}
    # With no name, so that each replica has its own.
    volumes: [/var/lib/attestmill]
    restart: unless-stopped
    # The 10 s of --drain-ms, and time for the checkpoints before and after.
    stop_grace_period: 40s
    depends_on:
      init: {condition: service_completed_successfully}

  standby:
    <<: *attestmill
    command: [worker, --standby, --store, /var/lib/attestmill, --http, ":9464"]
    volumes: [/var/lib/attestmill]
    restart: unless-stopped
    stop_grace_period: 40s
    depends_on:
      init: {condition: service_completed_successfully}

  front:
    <<: *attestmill
    command:
      [serve, --listen, ":8470", --http, ":9464", --token-file, /etc/attestmill/tokens, --challenge-key, /etc/attestmill/challenge-key]
    ports: ["127.0.0.1:8470:8470"]
    # Anyone can read these two secrets in the repository.
    volumes:
      - ./development-token:/etc/attestmill/tokens:ro
      - ./development-challenge-key:/etc/attestmill/challenge-key:ro
    restart: unless-stopped
    stop_grace_period: 15s
    depends_on:
      init: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]

volumes:
  kafka:
