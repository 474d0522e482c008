# The whole stack on one machine. See docs/deployment.md.
# Every port is published on 127.0.0.1 only. Nimbus runs any code that it is sent, so it is not published.
name: topicstorm

x-timing: &timing
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-topicstorm: &topicstorm
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped

x-stores: &stores
  kafka: {condition: service_healthy}
  redis: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://localhost:9093,INSIDE://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_MESSAGE_MAX_BYTES: 20000000
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *timing
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *timing
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
    environment:
      ZOO_ADMINSERVER_ENABLED: "false"
      ZOO_AUTOPURGE_PURGEINTERVAL: 1
    volumes: ["zookeeper:/data", "zookeeper-log:/datalog"]
    healthcheck:
      <<: *timing
      test: [CMD, zkServer.sh, status]

  nimbus:
    <<: *topicstorm
    hostname: nimbus
    command: [storm, nimbus]
    depends_on:
      zookeeper: {condition: service_healthy}
    volumes: ["nimbus:/data"]
    healthcheck:
      <<: *timing
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/6627"]

  # It has no name, port or volume of its own, so `--scale supervisor=N` works. Each has two worker slots.
  supervisor:
    <<: *topicstorm
    command: [storm, supervisor]
    depends_on:
      <<: *stores
      nimbus: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/6628"]

  console:
    <<: *topicstorm
    command: [topicstorm, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      TOPICSTORM_TOKEN: &token ${TOPICSTORM_TOKEN:?set it to a long random secret, such as the output of openssl rand -hex 24}
    ports: ["127.0.0.1:8000:8000"]
    depends_on: *stores
    healthcheck:
      <<: *timing
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8000"]

  metrics:
    <<: *topicstorm
    command: [topicstorm, metrics, --host, 0.0.0.0, --port, "9464"]
    ports: ["127.0.0.1:9464:9464"]
    depends_on: *stores
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/metrics"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: *token
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/topicstorm.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/topicstorm.yaml:ro
      - ./grafana/dashboard.json:/dashboards/dashboard.json:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  grafana:
  kafka:
  nimbus:
  prometheus:
  redis:
  zookeeper:
  zookeeper-log:
