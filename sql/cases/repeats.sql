-- For each class, how its rows repeat. It runs on the table's engine.
-- Pairs are counted among at most $most equal rows, or one very common row would make nearly all.
WITH repeats AS (
    SELECT label, fingerprint, COUNT(*) AS n, LEAST(COUNT(*), $most) AS paired
    FROM $rows AS given
    GROUP BY label, fingerprint
),
compared AS (
    SELECT label, n, paired,
           SUM(paired) OVER (PARTITION BY fingerprint) - paired AS of_other_classes,
           MIN(n) OVER (PARTITION BY label) AS fewest
    FROM repeats
)
SELECT label,
       SUM(n) AS all_rows,
       COUNT(*) AS distinct_rows,
       SUM(CASE WHEN n > 1 THEN 1 ELSE 0 END) AS repeated_rows,
       SUM(0.5e0 * paired * (paired - 1)) AS equal_pairs,
       SUM(CASE WHEN of_other_classes > 0 THEN n ELSE 0 END) AS conflicting_rows,
       SUM(0.5e0 * paired * of_other_classes) AS conflicting_pairs,
       CASE WHEN MAX(n % fewest) = 0 THEN MIN(n) ELSE 1 END AS divisor
FROM compared
GROUP BY label
