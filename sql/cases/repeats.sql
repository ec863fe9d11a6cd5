-- For each class, how its rows repeat. It runs on the table's engine.
-- Pairs are counted among at most $most equal rows, or one very common row would make nearly all.
WITH repeats AS (
    SELECT label, row_hash, COUNT(*) AS n, LEAST(COUNT(*), $most) AS paired
    FROM $rows AS given
    GROUP BY label, row_hash
),
compared AS (
    SELECT label, n, paired,
           SUM(paired) OVER (PARTITION BY row_hash) - paired AS of_other_classes,
           SUM(n) OVER (PARTITION BY row_hash) AS alike,
           MIN(n) OVER (PARTITION BY label) AS fewest
    FROM repeats
)
SELECT label,
       SUM(n) AS all_rows,
       COUNT(*) AS distinct_rows,
       SUM(CASE WHEN n > 1 THEN 1 ELSE 0 END) AS repeated_rows,
       SUM(0.5e0 * paired * (paired - 1)) AS equal_pairs,
       -- Noise leaves a few dissenters among many equal rows. Copies of two rows are more even.
       SUM(CASE WHEN alike > n AND (4 * n <= alike OR 4 * n >= 3 * alike) THEN n ELSE 0 END)
           AS conflicting_rows,
       SUM(0.5e0 * paired * of_other_classes) AS conflicting_pairs,
       CASE WHEN MAX(n % fewest) = 0 THEN MIN(n) ELSE 1 END AS divisor
FROM compared
GROUP BY label
