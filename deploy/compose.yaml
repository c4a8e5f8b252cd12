# Three hosts on one state volume, so each can run any agent. In this folder:
#
#   (umask 077; set -C; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env)
#   docker compose up --build --wait
#   docker compose exec host-1 turnbox token new coder
name: turnbox

x-host: &host
  image: turnbox
  pull_policy: never
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    # The password goes into a URL as it is, so keep it to letters and digits.
    DATABASE_URL: postgres://turnbox:${POSTGRES_PASSWORD:?set it in .env}@postgres/turnbox?sslmode=disable
  volumes:
    - state:/var/lib/turnbox
    # User 10001 must be able to read this. After a change to it, `docker compose restart`.
    - ./config.yaml:/var/lib/turnbox/config.yaml:ro
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 35s # more than `serve.drain` and `serve.shutdown_grace` together

services:
  host-1:
    <<: *host
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["127.0.0.1:7878:7878"]
  host-2:
    <<: *host
    ports: ["127.0.0.1:7879:7878"]
  host-3:
    <<: *host
    ports: ["127.0.0.1:7880:7878"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: turnbox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=turnbox]
      interval: 5s
      start_period: 60s

volumes:
  database:
  state:
