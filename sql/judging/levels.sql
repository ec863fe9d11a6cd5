-- One class's rows by its probability, from the highest down, with running totals.
CREATE OR REPLACE TABLE levels AS
WITH tied AS (
    SELECT
        -- As in auc.sql: equal supports may give probabilities that differ in their last digit.
        round(ln(greatest(probability, 1e-300)), 12) AS level,
        min(probability) AS cut_off,
        sum(n) AS n,
        sum(n * is_actual::INTEGER) AS hits
    FROM chances
    WHERE class = $class
    GROUP BY ALL
),
running AS (
    SELECT
        level,
        cut_off,
        sum(n) OVER (ORDER BY level DESC) AS rows,
        sum(hits) OVER (ORDER BY level DESC) AS cases,
        sum(n) OVER () AS all_rows,
        sum(hits) OVER () AS all_cases
    FROM tied
)
SELECT
    *,
    -- The share of the cases that have this level or more, less that of the other rows.
    abs(cases / nullif(all_cases, 0) - (rows - cases) / nullif(all_rows - all_cases, 0)) AS gap
FROM running
