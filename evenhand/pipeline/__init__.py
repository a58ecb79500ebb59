"""The shape of a day's run: the graph of steps, the type of each step's result, the runner and the gate. The steps'
own code is in `steps`. It may import `ingest`, `registry` and all below them.
"""
