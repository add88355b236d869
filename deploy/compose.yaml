# The production shape on one machine. See docs/deployment.md.
name: crashlab

x-settings: &settings
  CRASHLAB_HOST: 0.0.0.0
  CRASHLAB_SERVICE_TOKEN: ${SERVICE_TOKEN:?Put SERVICE_TOKEN in deploy/.env}
  CRASHLAB_GATEWAY_ADDR: gateway:8787
  CRASHLAB_RUNS_ADDR: runs:50051
  CRASHLAB_MARKET_ADDR: market:50051
  CRASHLAB_POLICY_ADDR: policy:50051
  CRASHLAB_DRAIN_SECONDS: "3"

x-database: &database
  CRASHLAB_DATABASE_URL: postgresql://crashlab:${PASSWORD:?Put PASSWORD in deploy/.env}@postgres:5432/crashlab

x-redis: &redis
  CRASHLAB_REDIS_URL: redis://:${PASSWORD}@redis:6379/0

x-crashlab: &crashlab
  image: crashlab:0.2.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment: *settings

x-service: &service
  <<: *crashlab
  deploy: {replicas: 2}
  restart: unless-stopped
  stop_grace_period: 20s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/ready')"]
    interval: 5s
    start_period: 60s

services:
  migrate:
    <<: *crashlab
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  policy:
    <<: *service
    command: [serve, policy]

  market:
    <<: *service
    command: [serve, market]

  runs:
    <<: *service
    command: [serve, runs]
    environment:
      <<: [*settings, *database, *redis]
    depends_on:
      migrate: {condition: service_completed_successfully}

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: [*settings, *redis]
      CRASHLAB_PUBLIC_URL: http://localhost:8787
      CRASHLAB_SMTP_URL: ${SMTP_URL:-}
      # No port of its own is published, and Envoy sends one address that it has seen for itself.
      CRASHLAB_TRUSTED_PROXIES: 0.0.0.0/0

  envoy-config:
    <<: *crashlab
    command: [envoy, /run/envoy]
    user: root # A new volume is root's.
    volumes: ["envoy:/run/envoy"]

  envoy:
    image: envoyproxy/envoy:v1.40.2
    entrypoint: [envoy]
    command: [--config-path, /run/envoy/envoy.yaml, --disable-hot-restart, --log-level, warn]
    user: "65532"
    restart: unless-stopped
    volumes: ["envoy:/run/envoy:ro"]
    ports: ["127.0.0.1:8787:8080", "127.0.0.1:50051:50051"]
    depends_on:
      envoy-config: {condition: service_completed_successfully}
      gateway: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: crashlab
      POSTGRES_PASSWORD: ${PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crashlab]
      interval: 2s
      start_period: 60s

  redis:
    image: redis:7.0
    restart: unless-stopped
    command: [redis-server, --bind, 0.0.0.0, --save, "", --requirepass, "${PASSWORD}"]

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    command: [--config.file=/etc/prometheus/compose.yaml, --storage.tsdb.path=/prometheus, --web.user-assets=/docs]
    volumes: ["./prometheus:/etc/prometheus:ro", "../docs:/docs:ro"]
    ports: ["127.0.0.1:9090:9090"]

volumes:
  envoy:
  postgres:
