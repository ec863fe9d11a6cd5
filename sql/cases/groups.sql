-- The pairs of rows within a group, and those of them that have the same class.
-- It runs on the table's engine.
WITH cells AS (
    SELECT unit, CAST(SUM(n) AS DOUBLE) AS n FROM $rows AS given WHERE unit IS NOT NULL
    GROUP BY unit, label
),
units AS (
    SELECT SUM(n) * (SUM(n) - 1) AS pairs, SUM(n * (n - 1)) AS agreeing FROM cells GROUP BY unit
)
SELECT SUM(pairs), SUM(agreeing) FROM units
