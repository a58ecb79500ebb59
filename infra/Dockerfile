# One image for every role: Airflow, MLflow, Spark's master and workers, and training pods.
#   docker build --file infra/Dockerfile --tag evenhand .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

# On Linux, PyPI's torch brings its own CUDA libraries. The node needs a driver that suits them.
RUN --mount=type=bind,target=/source,rw \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[airflow]' psycopg2-binary asyncpg

RUN useradd --uid 10001 --create-home evenhand \
    && install --directory --owner evenhand /srv/evenhand /srv/artifacts /srv/airflow
USER 10001
ENV USER=evenhand PYTHONUNBUFFERED=1 MLFLOW_DISABLE_TELEMETRY=true TORCH_DISABLE_NATIVE_JIT=1
# Where some clusters mount the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
WORKDIR /srv/evenhand
CMD ["evenhand", "--help"]
