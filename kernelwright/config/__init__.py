"""`pipelines.yaml`: named pipelines, read and validated."""
