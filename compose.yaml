# Two replicas on Redis, PostgreSQL and Qdrant. docs/replicas.md has the steps.
name: memory-steward

services:
  steward:
    build: .
    image: memory-steward
    restart: unless-stopped
    deploy:
      replicas: 2
    # Calls and then queued work each get 10 seconds to finish.
    stop_grace_period: 30s
    # Each replica takes one port. Set up TLS before you publish them beyond loopback.
    ports:
      - "127.0.0.1:50051-50052:50051"
    environment:
      MEMORY_STEWARD_DATABASE_URL: postgresql://steward@postgres/steward
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?Export POSTGRES_PASSWORD first}
      MEMORY_STEWARD_REDIS_URL: redis://redis:6379/0
      MEMORY_STEWARD_QDRANT_URL: http://qdrant:6333
    # Give /data no named volume: each replica locks a folder of its own.
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
      qdrant:
        condition: service_started

  # The stores publish no port, so only the replicas reach them.
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: steward
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=steward]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: redis-server --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes:
      - redis:/data
    healthcheck:
      # redis-cli exits with 0 even while Redis is still loading.
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

  qdrant:
    image: qdrant/qdrant:v1.18.1
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage

volumes:
  postgres:
  redis:
  qdrant:
