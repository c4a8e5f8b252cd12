# From the repository's top: docker build --file deploy/Dockerfile --tag turnbox .

# The runtime's glibc must be no older than the builder's.
ARG BUILD_IMAGE=rust:1.95-slim-trixie
ARG RUNTIME_IMAGE=debian:trixie-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package turnbox \
    && install -D target/release/turnbox /out/bin/turnbox
# With these, a new container's first script does not wait for a compiler.
RUN /out/bin/turnbox precompile /out/share/turnbox-compiled

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --shell /bin/bash turnbox \
    && install -d -o turnbox -g turnbox -m 0700 /var/lib/turnbox
COPY --from=build /out/ /usr/local/

ENV TURNBOX_HOME=/var/lib/turnbox TURNBOX_CACHE=/home/turnbox/.cache/turnbox
USER 10001:10001
WORKDIR /home/turnbox
EXPOSE 7878
# With `serve.tls`, replace this with a check over HTTPS.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--show-error", "--noproxy", "*", "http://127.0.0.1:7878/ready"]
# turnbox does not reap the orphans that a container's first process is given.
ENTRYPOINT ["tini", "--", "turnbox"]
CMD ["serve", "--listen", "0.0.0.0:7878"]
