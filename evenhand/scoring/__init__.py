"""`evenhand score`: a file of anyone's lists against some days' clicks, beside the baselines and what evenhand had
published. It may import `pipeline` and all below it.
"""
