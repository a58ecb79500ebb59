"""The step graph as an Airflow DAG and as a Kubeflow pipeline. This is wiring only. It may import any folder but
`cli`, and must load no engine, since Airflow parses it often.
"""
