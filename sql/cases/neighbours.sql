-- For each column of `distinct_rows`: the pairs of rows that differ in it alone, and how often
-- rows agree in it. Pairs are counted as in repeats.sql.
WITH cells AS (
    SELECT rowid AS id, least(n, {most})::DOUBLE AS n,
           unnest(range({count})) AS place, unnest([{values}]) AS value
    FROM distinct_rows
),
hashed AS (
    SELECT *, hash(hash(place, value)) AS own FROM cells
),
alike_elsewhere AS (
    SELECT place, (sum(n) ** 2 - sum(n * n)) / 2 AS pairs, count(*) - 1 AS seen
    FROM hashed JOIN (SELECT id, bit_xor(own) AS whole FROM hashed GROUP BY id) USING (id)
    GROUP BY place, xor(own, whole)
),
neighbours AS (
    SELECT place, sum(pairs) AS pairs, sum(seen) AS seen FROM alike_elsewhere GROUP BY place
),
by_value AS (
    SELECT place, value, sum(n) AS n, sum(n * n) AS equal,
           value - lag(value) OVER (PARTITION BY place ORDER BY value) AS gap
    FROM cells
    GROUP BY place, value
),
agreement AS (
    SELECT place,
           sum(n * n) / sum(n) ** 2 AS of_any_two,
           sum(n * n - equal) / greatest(sum(n) ** 2 - sum(equal), 1) AS of_unequal_two,
           coalesce(sum(gap) < 2 * count(gap) * min(gap), true) AS on_a_grid
    FROM by_value
    GROUP BY place
)
FROM neighbours JOIN agreement USING (place) ORDER BY place
