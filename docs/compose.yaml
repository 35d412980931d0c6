# From the repository's root, with POSTGRES_PASSWORD (letters and digits) added to .env:
#   docker compose --env-file .env -f docs/compose.yaml up -d --build
name: lastword
services:
  lastword:
    build: ..
    env_file: ../.env
    environment:
      DATABASE_URL: postgres://lastword:${POSTGRES_PASSWORD:?add it to .env}@postgres/lastword
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped
    stop_grace_period: 30s
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: lastword
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "lastword"]
      interval: 5s
    restart: unless-stopped
volumes:
  data:
