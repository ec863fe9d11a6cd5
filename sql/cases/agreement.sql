-- For each column, by its `place`: how often two rows have the same class if their values are equal,
-- if they are neighbours, and if they are any two. Only values that repeat count, and each counts
-- once, so that a pile of zeros does not speak for the column. It runs on any engine.
WITH cells AS (
    SELECT place, value, label, CAST(SUM(mass) AS DOUBLE) / $unit AS n
    FROM $cells AS given
    WHERE value IS NOT NULL
    GROUP BY place, value, label
),
shares AS (
    SELECT place, label, total, n / total AS part,
           DENSE_RANK() OVER (PARTITION BY place ORDER BY value) AS step
    FROM (SELECT *, SUM(n) OVER (PARTITION BY place, value) AS total FROM cells) AS sized
    WHERE total >= 2
),
-- The chance that a row of a value agrees with a row of the same value (which may be itself), and
-- with a row of the value before. `with_all` sums that chance over all the values.
steps AS (
    SELECT place, step, MAX(total) AS n, SUM(part * part) AS own,
           SUM(part * part_before) AS shared, SUM(part * all_parts) AS with_all
    FROM (
        SELECT *, SUM(part) OVER (PARTITION BY place, label) AS all_parts,
               CASE WHEN LAG(step) OVER (PARTITION BY place, label ORDER BY step) = step - 1
                    THEN LAG(part) OVER (PARTITION BY place, label ORDER BY step)
                    ELSE 0 END AS part_before
        FROM shares
    ) AS lagged
    GROUP BY place, step
),
-- `distance` is the squared distance between two neighbours' shares of the classes, and `by_chance`
-- is its mean if their rows were dealt out at random. So their ratio is much like a chi-square.
pairs AS (
    SELECT *, own + own_before - 2 * shared AS distance,
           ((n + m) * (n + m) - n * n * own - m * m * own_before - 2 * n * m * shared)
               / (n * m * (n + m - 1)) AS by_chance
    FROM (
        SELECT *, LAG(n) OVER (PARTITION BY place ORDER BY step) AS m,
               LAG(own) OVER (PARTITION BY place ORDER BY step) AS own_before
        FROM steps
    ) AS paired
)
SELECT place, COUNT(m), SUM(2 * n * m / (n + m)),
       SUM(CASE WHEN by_chance > 1e-12 THEN LEAST(distance / by_chance, $cap) - 1 ELSE 0 END),
       AVG((n * own - 1) / (n - 1)),
       SUM(shared) / COUNT(m),
       SUM(with_all - own) / COUNT(*) / COUNT(m)
FROM pairs
GROUP BY place
HAVING COUNT(m) > 0
