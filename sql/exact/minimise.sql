-- Step 2 of LEM2: go through T, and drop each pair without which [T] is still inside B.
--
-- A pair must stay exactly where it is the last to miss some case outside B that the pairs kept
-- so far admit. So the next pair kept is the earliest of those last misses, and the work follows
-- the pairs that are kept, not the hundreds that are dropped.
WITH RECURSIVE stop AS (SELECT position FROM chosen WHERE pair = $last),
narrower AS (
    SELECT pair,
           max(position) FILTER (position <= (FROM stop) AND NOT barred) OVER (
               ORDER BY pair RANGE BETWEEN CURRENT ROW AND narrowest - pair FOLLOWING
           ) AS position
    FROM chosen
),
by_code AS (
    SELECT code, max(position) AS position
    FROM codes LEFT JOIN (FROM misses JOIN narrower USING (pair)) USING (code)
    GROUP BY code
),
lookup AS (SELECT list(position ORDER BY code) AS last_misses FROM by_code),
admitted(codes, last_miss, kept) AS (
    -- The last pair of T always stays, so the cases that it misses need no look.
    SELECT codes, list_max([last_misses[code] FOR code IN codes]), NULL::INTEGER
    FROM outside, lookup WHERE $in_last_block
    UNION ALL (
        WITH next AS (
            FROM pairs JOIN chosen USING (pair)
            WHERE position = (SELECT min(last_miss) FROM admitted WHERE kept IS NULL)
        )
        SELECT codes, last_miss,
               CASE WHEN NOT in_block(codes[attribute], low, high, marks) THEN position END
        FROM admitted, next WHERE kept IS NULL
    )
)
SELECT pair FROM chosen
WHERE pair = $last OR position IN (SELECT kept FROM admitted WHERE kept IS NOT NULL)
ORDER BY position;
