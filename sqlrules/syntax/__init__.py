"""Builds SQL for any dialect. Users' names and values become SQL here and nowhere else."""
