-- For each bound of a rule: the gap between two values of the table in which its threshold is best.
-- It runs on the table's engine, over the rows near the threshold that meet the rest of the rule.
WITH judged AS (
    SELECT place, value, side, n, hit, $gain AS gain
    FROM $cells AS cells
    WHERE value IS NOT NULL
),
by_value AS (
    -- `side` turns it into what the row gains by lying below the threshold, in hundredths of a nat.
    -- A row of another class always loses a little, even where another rule makes up for this one.
    SELECT place, value,
           SUM(side * n * CAST(FLOOR(CASE WHEN hit = 0 AND gain > -0.01 THEN -1
                                          ELSE gain * 100 + 0.5 END) AS BIGINT)) AS gain
    FROM judged
    GROUP BY place, value
),
running AS (
    SELECT place, value, gain, SUM(gain) OVER (PARTITION BY place ORDER BY value) AS so_far
    FROM by_value
    WHERE gain <> 0
),
scored AS (
    SELECT place, value, gain, so_far,
           GREATEST(MAX(so_far) OVER (PARTITION BY place), 0) AS best,
           SUM(GREATEST(gain, 0)) OVER (PARTITION BY place) AS flawless
    FROM running
),
-- Where no threshold is flawless, all those within the slack of the best are as good.
accepted AS (
    SELECT place, value, gain, so_far,
           CASE WHEN best = flawless THEN best ELSE best - $slack END AS enough
    FROM scored
)
SELECT place,
       CASE WHEN MIN(enough) > 0 THEN MIN(CASE WHEN so_far >= enough THEN value END) END AS low,
       CASE WHEN MIN(enough) > SUM(gain)
            THEN MAX(CASE WHEN so_far - gain >= enough THEN value END) END AS high
FROM accepted
GROUP BY place
