"""The step graph as an Airflow DAG and as a Kubeflow pipeline. Wiring only."""
