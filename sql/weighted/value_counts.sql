-- The mass of each value of each column of a sample. It runs on the table's engine.
SELECT place, value, SUM(mass) AS n, SUM(typical) AS typical, SUM(rare) AS rare
FROM $cells AS cells
GROUP BY place, value
