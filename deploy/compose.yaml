# Compute and Styx on one host. Put a proxy with TLS in front of both ports, and give the variables in a .env file.
# Keep seccomp.json beside this file. On Ubuntu 24.04 or later, first do what bardo.apparmor says.
name: bardo

x-service: &service
  image: ${BARDO_IMAGE:-bardo}
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy

x-environment: &environment
  BARDO_LOG: json
  RPC: ${BARDO_RPC:?an endpoint of Base or Base Sepolia}

services:
  compute:
    <<: *service
    environment:
      <<: *environment
      DATABASE: postgres://bardo:${POSTGRES_PASSWORD:?a password of letters and digits}@postgres/bardo?sslmode=disable
    # Its machines are processes of this container, and stop with it. bubblewrap keeps each from the treasury's key and
    # from the others. It needs a user namespace and mounts inside that, which Docker's default profiles forbid.
    security_opt:
      - seccomp=./seccomp.json
      - apparmor=${BARDO_APPARMOR:-unconfined}
      - no-new-privileges:true
    cap_drop: [ALL]
    # It reaps the processes of machines that have ended.
    init: true
    command:
      - compute
      - serve
      - --listen=0.0.0.0:8402
      - --dir=/data
      - --rpc=$$RPC
      - --set=database=$$DATABASE
      - --set=url=${COMPUTE_URL:?where users reach Compute}
      - --set=machines.urls=http://127.0.0.1:8402
      - --set=golems.rpc=${GOLEMS_RPC:?an endpoint with no key in it}
      - --set=styx.url=${STYX_URL:?where users reach Styx}
      - --set=limits.client_header=x-forwarded-for
    ports: ["127.0.0.1:8402:8402"]
    volumes: ["compute:/data"]
    healthcheck:
      test: ["CMD", "curl", "--fail", "--silent", "http://127.0.0.1:8402/ready"]

  styx:
    <<: *service
    environment:
      <<: *environment
      DATABASE: postgres://bardo:${POSTGRES_PASSWORD}@postgres/styx?sslmode=disable
    command:
      - styx
      - serve
      - --listen=0.0.0.0:8403
      - --dir=/data
      - --rpc=$$RPC
      - --set=database=$$DATABASE
      - --set=url=${STYX_URL}
      - --set=lethe.reviewers=${LETHE_REVIEWERS:-}
      - --set=limits.client_header=x-forwarded-for
    ports: ["127.0.0.1:8403:8403"]
    volumes: ["styx:/data"]
    healthcheck:
      test: ["CMD", "curl", "--fail", "--silent", "http://127.0.0.1:8403/ready"]

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bardo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs:
      - source: databases
        target: /docker-entrypoint-initdb.d/styx.sql
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=bardo"]
      interval: 5s

configs:
  databases:
    content: CREATE DATABASE styx;

volumes:
  compute:
  styx:
  postgres:
