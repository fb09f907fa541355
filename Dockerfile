FROM python:3.11-slim-bookworm AS product

# LightGBM needs OpenMP's runtime.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /tmp hedgerow \
    && install --directory --owner hedgerow --group hedgerow --mode 700 /hedgerow /hedgerow/home /hedgerow/tmp

COPY pyproject.toml constraints.txt README.md /src/
COPY hedgerow /src/hedgerow
COPY common /src/common
COPY active_service /src/active_service
COPY passive_service /src/passive_service
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[boosting]' && rm -r /src

# numba files a kernel under the processor's name and features. Left to detect them, it would compile everything
# again at each start on any machine unlike the builder.
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=""
RUN NUMBA_CACHE_DIR=/opt/kernels hedgerow compile

# Temporary files go to the volume: large tables spill to them, and rbcl loads a library from one, which a tmpfs
# mounted noexec would refuse.
ENV HEDGEROW_HOME=/hedgerow/home TMPDIR=/hedgerow/tmp NUMBA_CACHE_DIR=/tmp/kernels
COPY --chown=10001:10001 docker/entrypoint.sh /usr/local/bin/
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["entrypoint.sh"]
CMD ["hedgerow", "serve"]

# The demo's tables and scripts are in images of their own, and each organisation's holds only its own.
FROM product AS demo-tables
RUN hedgerow demo --tables /tmp/tables && chmod a+r /tmp/tables/* && mkdir /tmp/certificates

FROM product AS demo-lender
COPY --from=demo-tables --chown=10001:10001 /tmp/certificates /certificates
COPY --from=demo-tables /tmp/tables/loans.csv /tmp/tables/applicants.csv /data/
COPY --chown=10001:10001 docker/demo/lender /usr/local/bin/

FROM product AS demo-shop
COPY --from=demo-tables --chown=10001:10001 /tmp/certificates /certificates
COPY --from=demo-tables /tmp/tables/shop.csv /data/
COPY --chown=10001:10001 docker/demo/shop /usr/local/bin/

# What a plain `docker build` makes.
FROM product
