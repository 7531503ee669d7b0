ARG BASE=debian:bookworm-slim

FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY shared shared
COPY server server
# Cargo reads every member of the workspace, even those that it does not build.
COPY client-python client-python
COPY client-wasm client-wasm
COPY scripts scripts
RUN cargo build --release --locked

# `npm run release` puts the static binary's folder in place of this stage, and so skips the one above.
FROM scratch AS program
COPY --from=build /source/target/release/unasked /
COPY LICENSE-APACHE LICENSE-MIT /

FROM ${BASE}
# Certificates are for object storage, and curl for the jobs that fetch new data.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 65532 --group 65532 /data
COPY --from=program /unasked /usr/local/bin/unasked
COPY --from=program /LICENSE-* /THIRD-PARTY-* /usr/local/share/doc/unasked/
USER 65532:65532
WORKDIR /data
ENV UNASKED_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["unasked"]
