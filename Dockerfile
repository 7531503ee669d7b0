FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY shared shared
COPY server server
COPY client-wasm client-wasm
COPY scripts scripts
RUN cargo build --release --locked

FROM debian:bookworm-slim
# Certificates are for object storage, and curl for the jobs that fetch new data.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 65532 --group 65532 /data
COPY --from=build /source/target/release/unasked /usr/local/bin/unasked
USER 65532:65532
WORKDIR /data
ENV UNASKED_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["unasked"]
