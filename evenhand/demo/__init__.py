"""`evenhand demo`: a simulated shop and its config. It may import `pipeline` and all below it."""
