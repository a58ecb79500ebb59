"""Item popularity, co-visits and the mutual information of item features, as Spark transforms from frame to frame. It
may import `spark_jobs` and `days`.
"""
