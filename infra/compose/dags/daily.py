"""The Airflow DAG of the project that the stack has mounted."""

from evenhand.dags.daily import daily_dag

dag = daily_dag("/srv/evenhand/evenhand.yaml")
