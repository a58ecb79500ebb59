# Airflow, MLflow, PostgreSQL and Spark on one machine. docs/cluster.md says how to start it.
name: evenhand

x-evenhand: &evenhand
  image: evenhand:latest
  pull_policy: never  # the service `mlflow` builds it
  restart: unless-stopped

x-project: &project ${EVENHAND_PROJECT:?the folder with evenhand.yaml, its logs and its home}:/srv/evenhand

x-airflow: &airflow
  <<: *evenhand
  environment:
    AIRFLOW_HOME: /srv/airflow
    AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "spark://spark-master:7077"}'
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET:?make one with openssl rand -hex 32}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_SECRET:?}
    AIRFLOW__CORE__DAGS_FOLDER: /srv/dags
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://evenhand:${POSTGRES_PASSWORD:?}@postgres/airflow
    MLFLOW_TRACKING_URI: http://mlflow:5000
  volumes: [*project, "airflow:/srv/airflow", "./dags:/srv/dags:ro"]
  depends_on:
    airflow-setup: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: evenhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
      POSTGRES_DB: mlflow
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evenhand, --dbname, airflow]
      interval: 5s
      retries: 20

  mlflow:
    <<: *evenhand
    build: {context: ../.., dockerfile: infra/Dockerfile}
    command: [mlflow, server, --host=0.0.0.0, --artifacts-destination=/srv/artifacts, "--allowed-hosts=mlflow:5000,127.0.0.1:5000,localhost:5000"]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://evenhand:${POSTGRES_PASSWORD:?}@postgres/mlflow
    volumes: ["artifacts:/srv/artifacts"]
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}

  spark-master:
    <<: *evenhand
    command: [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master]
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false

  spark-worker:
    <<: *evenhand
    command: [spark-class, org.apache.spark.deploy.worker.Worker, --work-dir, /tmp/spark, "spark://spark-master:7077"]
    volumes: [*project]
    deploy: {replicas: 2}
    depends_on: [spark-master]

  airflow-setup:
    <<: *airflow
    restart: "no"
    command: [sh, -c, "airflow db migrate && airflow pools set gpu 1 training"]
    depends_on:
      postgres: {condition: service_healthy}

  # Airflow makes a password for `admin` when it first starts, and prints it in this service's log.
  airflow:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler]

configs:
  databases:
    content: CREATE DATABASE airflow;

volumes:
  airflow:
  artifacts:
  postgres:
