"""`evenhand benchmark`: split a whole log, train one recipe by the daily run's procedure, and score it. It stores
nothing in `home`, and may import `pipeline` and all below it.
"""
