# The service, Redis and workers on one machine. See docs/service.md.
x-gatekeeper: &gatekeeper
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-fleet: &fleet
  GATEKEEPER_BROKER_URL: redis://:${GATEKEEPER_REDIS_PASSWORD:?}@redis
  GATEKEEPER_WORKER_TOKEN: ${GATEKEEPER_WORKER_TOKEN:?}

services:
  service:
    <<: *gatekeeper
    environment:
      <<: *fleet
      GATEKEEPER_PUBLIC_URL: ${GATEKEEPER_PUBLIC_URL:?}
      GATEKEEPER_GITHUB_APP_ID: ${GATEKEEPER_GITHUB_APP_ID:?}
      GATEKEEPER_GITHUB_PRIVATE_KEY_FILE: /run/secrets/github-app
      GATEKEEPER_WEBHOOK_SECRET: ${GATEKEEPER_WEBHOOK_SECRET:?}
      # The proxy arrives from Docker's gateway, and says who each reader is.
      FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16
      # These pass through where they are set.
      GATEKEEPER_ACCESS_TOKEN:
      GATEKEEPER_COMMAND_REPOSITORIES:
      GATEKEEPER_DATABASE_URL:
      GATEKEEPER_GATED_BRANCHES:
      GATEKEEPER_GITHUB_API_URL:
      GATEKEEPER_GITHUB_WRITE_SECONDS:
      GATEKEEPER_IDLE_SECONDS:
      GATEKEEPER_KEEP_DAYS:
      GATEKEEPER_LADDER_KEY:
      GATEKEEPER_LADDER_REPOSITORY:
      GATEKEEPER_LADDER_SECONDS:
      GATEKEEPER_LADDER_URL:
      GATEKEEPER_LEASE_SECONDS:
      GATEKEEPER_PROGRESS_TWINS:
      GATEKEEPER_RETRY_SECONDS:
      GATEKEEPER_SPOT_CHECK_SHARE:
      GATEKEEPER_STORE_GIB:
      GATEKEEPER_SWEEP_SECONDS:
    secrets:
      - {source: github-app, uid: "10001", mode: 0o400}
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    stop_grace_period: 30s
    depends_on: [redis]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health').raise_for_status()"]
      start_period: 30s

  # Each uses all the cores that it sees. It plays no game that is described by commands, because
  # Docker's defaults keep bubblewrap from confining them. Start such a worker outside Docker.
  worker:
    <<: *gatekeeper
    command: [worker]
    # It finishes its games first.
    stop_grace_period: 5m
    environment:
      <<: *fleet
      GATEKEEPER_PUBLIC_URL: http://service:8000
    depends_on:
      service: {condition: service_healthy}

  # It keeps nothing on disk: the service announces lost jobs again.
  redis:
    image: docker.io/library/redis:7-alpine
    command: [redis-server, --save, "", --requirepass, "${GATEKEEPER_REDIS_PASSWORD:?}"]
    restart: unless-stopped

secrets:
  github-app:
    environment: GITHUB_APP_KEY

volumes:
  data:
