FROM docker.io/library/rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --profile dist --path harness --root /installed

# The image keeps a shell, which `--start`, adapters and CI services need.
FROM docker.io/library/debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /installed/bin/hubspec /source/packaging/container-entrypoint /usr/local/bin/
# The entry point becomes the owner of /work, which is this unprivileged user unless a directory is mounted there.
RUN install --directory --owner 65534 --group 65534 /work
WORKDIR /work
ENV HOME=/tmp
ENTRYPOINT ["container-entrypoint"]
