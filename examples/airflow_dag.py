"""Copy this file into Airflow's DAG folder, and point it at your config."""

from pathlib import Path

from evenhand.dags.daily import daily_dag

# Airflow reads only files that hold the words "airflow" and "dag".
dag = daily_dag(Path(__file__).with_name("globo.yaml"))
