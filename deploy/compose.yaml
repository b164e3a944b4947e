# export KERNELWRIGHT_PASSWORD=$(openssl rand -hex 16) POSTGRES_PASSWORD=$(openssl rand -hex 16) PROJECT=/my/project
# docker compose -f deploy/compose.yaml [--profile gpu] up
name: kernelwright

x-kernelwright: &kernelwright
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 1m

x-project: &project
  type: bind
  source: ${PROJECT:?set it to the folder that holds pipelines.yaml}
  target: /project
  read_only: true

x-access: &access
  KERNELWRIGHT_PASSWORD: ${KERNELWRIGHT_PASSWORD:?set it to 12 characters or more}
  # For links, which a browser follows.
  PREFECT_UI_URL: http://${PUBLIC_HOST:-127.0.0.1}:4200/v2
  KERNELWRIGHT_MLFLOW_UI_URL: http://${PUBLIC_HOST:-127.0.0.1}:5000

x-worker: &worker
  <<: *kernelwright
  depends_on:
    servers: {condition: service_healthy}
  environment:
    <<: *access
    PREFECT_API_URL: http://servers:4200/api
    MLFLOW_TRACKING_URI: http://servers:5000

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kernelwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kernelwright]
      interval: 5s
      retries: 12

  servers:
    <<: *kernelwright
    command: [up, --host, 0.0.0.0]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      <<: *access
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://kernelwright:${POSTGRES_PASSWORD}@postgres/prefect
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://kernelwright:${POSTGRES_PASSWORD}@postgres/mlflow
    ports: ["${BIND:-127.0.0.1}:4200:4200", "${BIND:-127.0.0.1}:5000:5000"]
    volumes: [*project, servers:/state]
    networks: [default, database]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 15s
      start_period: 2m

  cpu-worker:
    <<: *worker
    command: [worker, cpu]
    volumes: [*project, cpu-worker:/state]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: {BASE: "nvidia/cuda:12.8.1-devel-ubuntu24.04", EXTRAS: cupy}
    command: [worker, cuda]
    volumes: [*project, gpu-worker:/state]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

configs:
  databases:
    content: CREATE DATABASE prefect; CREATE DATABASE mlflow;

networks:
  database: {internal: true}

volumes: {postgres: {}, servers: {}, cpu-worker: {}, gpu-worker: {}}
