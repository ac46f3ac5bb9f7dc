# A Temporal cluster on PostgreSQL, its Web UI and one pawl worker. See docs/service.md.
#
#   PAWL_REPO=/path/to/repository ANTHROPIC_API_KEY=... docker compose up --build --wait
#
# This cluster asks for no credential: whoever reaches its ports can run commands in the worker.
name: pawl

x-database: &database
  SQL_PLUGIN: postgres12
  SQL_HOST: postgres
  SQL_PORT: "5432"
  SQL_USER: temporal
  SQL_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}

services:
  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 30

  # Creates or upgrades the two databases, then exits.
  schema:
    image: temporalio/admin-tools:1.32.1
    depends_on:
      postgres: {condition: service_healthy}
    environment: *database
    networks: [database]
    command:
      - sh
      - -ec
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:1.32.1
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
      LOG_LEVEL: warn
    configs:
      - {source: tuning, target: /etc/temporal/tuning.yaml}
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 2s
      retries: 60

  # Creates the namespace, then exits. The worker adds its own search attributes.
  namespace:
    image: temporalio/admin-tools:1.32.1
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - sh
      - -c
      - |
        for try in $$(seq 60); do
          temporal operator namespace describe --namespace default && exit
          temporal operator namespace create --namespace default --retention 90d
          sleep 1
        done
        exit 1

  ui:
    image: temporalio/ui:2.54.1
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      TEMPORAL_NOTIFY_ON_NEW_VERSION: "false"
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 5s
      retries: 30

  worker:
    build:
      context: .
      args:
        # The owner of the repository, so that its files stay theirs.
        UID: ${PAWL_UID:-1000}
    restart: unless-stopped
    init: true
    hostname: worker
    depends_on:
      namespace: {condition: service_completed_successfully}
    environment:
      PAWL_TEMPORAL_ADDRESS: temporal:7233
      PAWL_TEMPORAL_UI: http://127.0.0.1:8233
      # The container is the sandbox.
      PAWL_SANDBOX: "off"
      # Passed on from your shell, when set.
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
    working_dir: /repo
    volumes:
      - worker:/home/pawl
      - ${PAWL_REPO:-.}:/repo
    healthcheck:
      test: [CMD, pawl, service, status, --health]
      interval: 10s
      start_period: 60s

configs:
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{value: 1000}]
      history.timerProcessorMaxPollRPS: [{value: 1000}]
      history.timerProcessorMaxTimeShift: [{value: 10ms}]
      history.workflowIdReuseMinimalInterval: [{value: 0s}]
      history.MaxBufferedQueryCount: [{value: 100}]
      matching.numTaskqueueReadPartitions: [{value: 1}]
      matching.numTaskqueueWritePartitions: [{value: 1}]
      frontend.enableServerVersionCheck: [{value: false}]

networks:
  database: {internal: true}

volumes:
  postgres:
  worker:
