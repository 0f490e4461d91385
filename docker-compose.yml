# Put POSTGRES_PASSWORD and REDIS_PASSWORD in .env first; docs/guides/deploy.md has the steps.
name: sluiceway

x-sluiceway: &sluiceway
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgresql://sluiceway:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/sluiceway
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    SLUICEWAY_ALLOWED_HOSTS: web,${SLUICEWAY_ALLOWED_HOSTS:-}
    SLUICEWAY_LOCAL_URL: http://web:8000
    SLUICEWAY_LOG_FORMAT: json
  volumes:
    - data:/data
    - cache:/cache
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: >-
      postgres -c shared_buffers=1GB -c max_wal_size=4GB -c max_connections=200 -c work_mem=16MB
      -c random_page_cost=1.1 -c jit=off -c log_min_error_statement=panic
      -c log_error_verbosity=terse
    shm_size: 1gb
    environment:
      POSTGRES_USER: sluiceway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sluiceway]
      interval: 3s
      retries: 40

  # It saves nothing: Postgres knows what work is owed.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" | redis-server - --save ""']
    init: true
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 20

  migrate:
    <<: *sluiceway
    command: [sluiceway, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *sluiceway
    command: [sluiceway, serve, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${SLUICEWAY_BIND:-127.0.0.1}:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  grpc:
    <<: *sluiceway
    command: [sluiceway, serve, grpc, --host, 0.0.0.0, --port, "4317"]
    ports: ["${SLUICEWAY_BIND:-127.0.0.1}:4317:4317"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 4317))"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *sluiceway
    command: [sluiceway, serve, worker]

  judge:
    <<: *sluiceway
    command: [sluiceway, serve, judge]

  scheduler:
    <<: *sluiceway
    command: [sluiceway, serve, scheduler]

volumes:
  postgres:
  data:
  cache:
