# A hospital's DiaScreen. docs/operator.md says how to make the .env file that it needs.
x-diascreen: &diascreen
  image: diascreen:local
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]
  logging: &logging
    driver: local
  environment:
    DATABASE_URL: "postgres://diascreen:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/diascreen"
    REDIS_URL: "redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0"
    DIASCREEN_MASTER_KEY: "${DIASCREEN_MASTER_KEY:?set it in .env}"
    DIASCREEN_HOSTS: "${DIASCREEN_HOST:?set it in .env}"
    DIASCREEN_METRICS_TOKEN: "${DIASCREEN_METRICS_TOKEN:-}"
    DIASCREEN_WEB_WORKERS: "1"  # in each of the replicas
    DIASCREEN_DATA: /data
    DIASCREEN_BACKUPS: /backups
  volumes: ["data:/data", "backups:/backups"]
  depends_on:
    prepare: {condition: service_completed_successfully}

x-often: &often {interval: 30s, timeout: 20s, retries: 3, start_period: 30s}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    networks: [inside]
    logging: *logging
    environment:
      POSTGRES_USER: diascreen
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?set it in .env}"
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, diascreen], interval: 5s, retries: 24}

  # It holds only job numbers, which the database can send again, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    networks: [inside]
    logging: *logging
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?set it in .env}"
    healthcheck: {test: [CMD, redis-cli, -e, ping], interval: 5s, retries: 12}

  prepare:
    <<: *diascreen
    build: {context: ., dockerfile: clinic/deploy/Dockerfile}
    restart: "no"
    command: [diascreen, process, prepare]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  web:
    <<: *diascreen
    deploy: {replicas: 2}
    command: [diascreen, process, web, --behind-proxy, --host, 0.0.0.0, --port, "8000"]
    healthcheck: {<<: *often, test: [CMD, diascreen, health, web, --port, "8000"]}

  quick-worker:
    <<: *diascreen
    command: [diascreen, process, quick-worker]
    healthcheck: {<<: *often, test: [CMD, diascreen, health, quick-worker]}

  slow-worker:
    <<: *diascreen
    command: [diascreen, process, slow-worker]
    healthcheck: {<<: *often, test: [CMD, diascreen, health, slow-worker]}

  beat:
    <<: *diascreen
    command: [diascreen, process, beat]
    healthcheck: {<<: *often, test: [CMD, diascreen, health, beat]}

  caddy:
    image: caddy:2
    restart: unless-stopped
    networks: [inside, outside]
    logging: *logging
    command: [caddy, run, --config, /etc/caddy/Caddyfile, --adapter, caddyfile]
    environment:
      DIASCREEN_HOST: "${DIASCREEN_HOST:?set it in .env}"
      DIASCREEN_TLS: "${DIASCREEN_TLS:-internal}"
      UPSTREAMS: web:8000
    ports: ["80:80", "443:443"]
    volumes: ["./clinic/deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]
    depends_on: [web]
    healthcheck: {<<: *often, test: [CMD, nc, -z, 127.0.0.1, "443"]}

networks:
  inside: {internal: true}
  outside: {}

volumes:
  postgres: {}
  data: {}
  backups: {}
  caddy: {}
