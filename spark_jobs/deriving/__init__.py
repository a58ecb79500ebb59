"""From events to the tables that models train and are tested on: sequences, visits, pairs and holdouts, as transforms
that know no paths. It may import `reading`.
"""
