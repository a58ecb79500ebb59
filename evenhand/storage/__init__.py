"""What lies under `home`, and how it is written safely: paths, manifests, fingerprints, locks and exported tables. It
knows nothing of what the files mean, and imports only `errors`.
"""
