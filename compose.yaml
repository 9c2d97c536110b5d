# docker compose up --build, and then open the set-up link in the receiver's log.
# Settings go in a file named .env beside this one. See docs/deployment.md.
name: riskline

x-riskline: &riskline
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: .env, required: false}]
  environment:
    RISKLINE_DATABASE_URL: postgresql://riskline:${POSTGRES_PASSWORD}@postgres/riskline
    RISKLINE_BROKER_URL: redis://redis:6379/0
  networks: [default, services]
  volumes: ["home:/var/lib/riskline"]  # the credentials that set-up stores, and the caches
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  receiver:
    <<: *riskline
    build: {context: ., target: receiver}
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  # Until set-up is done it ends for want of credentials, and is started again.
  worker:
    <<: *riskline
    build: {context: ., target: worker}
    command: [worker, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 2m

  postgres:
    image: postgres:17.10-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: riskline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD, of letters and digits, in .env}
    networks: [services]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, riskline]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8.2.2-bookworm
    restart: unless-stopped
    command: [redis-server, --save, ""]  # it holds nothing that must last
    networks: [services]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

networks:
  services: {internal: true}

volumes:
  database:
  home:
