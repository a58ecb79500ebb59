"""The code of the graph's steps, a module for each. A step reads earlier results, calls `spark_jobs`, `training` or
`registry`, and returns its own result. It may import `reports`, `pipeline` and all below them.
"""
