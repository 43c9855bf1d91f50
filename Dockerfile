FROM python:3.14-slim

# Git is for manifests and docs that are kept in repositories.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home steward \
    && install -d -o steward -m 700 /data

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt /src && rm -rf /src

USER steward
RUN memory-steward fetch-model

ENV MEMORY_STEWARD_LISTEN=0.0.0.0:50051 \
    MEMORY_STEWARD_DATA_DIR=/data \
    MEMORY_STEWARD_TELEMETRY__LOG_FORMAT=json
VOLUME /data
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s CMD ["memory-steward", "health"]
ENTRYPOINT ["memory-steward"]
CMD ["serve"]
