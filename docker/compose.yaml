# Copy settings.example to .env and fill it in. See docs/running.md.
name: trialmon

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-trialmon: &trialmon
  <<: *service
  build: { context: .., dockerfile: docker/Dockerfile }
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  stop_grace_period: 45s
  env_file: [{ path: more-settings.env, required: false }]
  environment:
    # It holds only locks here: the data are in PostgreSQL, and the key is below.
    TRIALMON_DATA: /tmp/trialmon
    TRIALMON_URL: https://${TRIALMON_HOST:?Set it in docker/.env}
    TRIALMON_PROXY: 172.29.71.2
    TRIALMON_FROM_EMAIL: ${TRIALMON_FROM_EMAIL:?Set it in docker/.env}
    EMAIL_URL: ${EMAIL_URL:?Set it in docker/.env}
    SECRET_KEY: ${SECRET_KEY:?Set it in docker/.env}
    DATABASE_URL: postgres://trialmon:${POSTGRES_PASSWORD:?Set it in docker/.env}@postgres/trialmon
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in docker/.env}@redis:6379/0
  networks: [front, back]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-once: &once
  <<: *trialmon
  restart: "no"
  healthcheck: { disable: true }
  depends_on:
    postgres: { condition: service_healthy }

services:
  proxy:
    <<: *service
    image: caddy:2
    ports: ["80:80", "443:443"]
    environment:
      TRIALMON_HOST: ${TRIALMON_HOST:?Set it in docker/.env}
      TRIALMON_TLS: ${TRIALMON_TLS:?Set it in docker/.env}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - ./certificates:/certificates:ro
      - proxy:/data
    networks:
      front: { ipv4_address: 172.29.71.2 }
    depends_on:
      web: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:2020/"]
      interval: 20s

  web:
    <<: *trialmon
    command: [web, --host=0.0.0.0, --processes=2]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/healthz", timeout=5)
      interval: 10s
      start_period: 60s

  worker:
    <<: *trialmon
    command: [worker]

  sweeper:
    <<: *trialmon
    command: [sweep]

  migrate:
    <<: *once
    command: [manage, migrate]

  # For `docker compose run --rm tools backup /backups/FILE`, and any other command.
  tools:
    <<: *once
    profiles: [tools]
    command: [--help]
    volumes: ["backups:/backups"]

  postgres:
    <<: *service
    image: postgres:17
    # Else its own log would quote the statements and rows that it refuses.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: trialmon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trialmon]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7
    # It holds nothing that matters, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in docker/.env}
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  front:
    ipam:
      # The proxy's address lies outside the range that other containers are given.
      config: [{ subnet: 172.29.71.0/24, ip_range: 172.29.71.128/25, gateway: 172.29.71.1 }]
  back:
    internal: true

volumes:
  database:
  backups:
  proxy:
