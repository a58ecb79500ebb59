"""Item popularity and the mutual information of item features, as Spark transforms."""
