"""What a person reads: the status, a run's summary and report, exports and single recommendations. Nothing here trains
or moves the champion. It may import `pipeline` and all below it.
"""
