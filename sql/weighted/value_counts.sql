-- The rows of each value of each column of a sample. It runs on the table's engine.
SELECT place, value, COUNT(*) AS n FROM $cells AS cells WHERE value IS NOT NULL GROUP BY place, value
