-- Step 1 of LEM2, last part: [T] is inside B once every case outside B has been missed by a pair.
--
-- Gives T up to that pair, whether there is such a pair, and the round of peel.sql that chose it.
WITH narrower AS (
    SELECT pair, min(position) OVER (
               ORDER BY pair RANGE BETWEEN CURRENT ROW AND narrowest - pair FOLLOWING
           ) AS position
    FROM chosen
),
by_code AS (
    SELECT code, coalesce(min(position), $never) AS position
    FROM codes LEFT JOIN (FROM misses JOIN narrower USING (pair)) USING (code)
    GROUP BY code
),
lookup AS (SELECT list(position ORDER BY code) AS first_miss FROM by_code),
stop AS (
    SELECT coalesce(max(list_min([first_miss[code] FOR code IN codes])), 0) AS stop
    FROM outside, lookup
)
SELECT list(pair ORDER BY position) FILTER (NOT barred),
       any_value(stop) < $never,
       max(turn) >> 32
FROM stop LEFT JOIN chosen ON position <= stop;
