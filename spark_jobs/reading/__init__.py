"""From a user's file to events and catalogue rows: formats, cells, filters and the removal of forgotten users. It may
import only the modules at the top of `spark_jobs`.
"""
