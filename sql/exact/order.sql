-- Step 1 of LEM2, second part: T, in the order that LEM2 chooses its pairs.
--
-- A pair is chosen as soon as the last case that it misses has left the goal. Of the pairs that
-- wait for the same case, the best ranked is the one that made it leave, and the others follow by
-- rank, because each then holds the whole goal.
CREATE OR REPLACE TABLE misses AS
WITH one_case AS (SELECT unnest(codes) AS code FROM (FROM peeled WHERE stays LIMIT 1)),
symbolic AS (
    FROM pairs
    WHERE operator = '=' AND pair IN (SELECT pair FROM tips JOIN one_case USING (code))
)
FROM numeric_misses
UNION ALL
SELECT code, pair FROM codes JOIN symbolic USING (attribute)
WHERE NOT in_block(code, low, high, marks);

CREATE OR REPLACE TABLE chosen AS
WITH last_exit AS (
    SELECT code, max(exit) AS exit FROM (SELECT unnest(codes) AS code, exit FROM peeled)
    GROUP BY code
),
waits AS (
    SELECT pair, max(exit) AS exit FROM misses LEFT JOIN last_exit USING (code) GROUP BY pair
),
turns AS (
    SELECT pair, narrowest, rank, coalesce(max(exit) OVER wider, 0) AS turn,
           -- Of the pairs of a chain that share a turn, the narrowest is first. The rest are
           -- the supersets that --drop-supersets bars.
           $drop_supersets AND pair < narrowest
               AND coalesce(lead(exit) OVER wider, 0) <= turn AS barred
    FROM pairs JOIN waits USING (pair)
    WINDOW wider AS (ORDER BY pair ROWS pair - widest PRECEDING)
)
SELECT pair, narrowest, turn, barred, row_number() OVER (ORDER BY turn, rank)::INTEGER AS position
FROM turns
WHERE turn < (SELECT any_value(exit) FROM peeled WHERE stays);
