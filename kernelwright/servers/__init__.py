"""What our Prefect and MLflow servers have in common: their process, their guard and their addresses."""
