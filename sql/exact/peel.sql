-- Step 1 of LEM2, first part: narrow the goal again and again, and record when each case leaves.
--
-- Which pair comes next depends only on the goal and on the fixed block sizes, so neither B nor
-- the pairs that hold the whole goal are needed here; order.sql and stop.sql add them.
--
-- On numbers, MLEM2 mostly sheds one case at a time from the same end of the same attribute.
-- A round therefore takes the best pair, and then as many more of its chain as are sure to win.
--
-- `peeled` is the goal, with the cases that the last rule covered. Its first $done rounds stand.
CREATE OR REPLACE TABLE peeled AS
WITH RECURSIVE rounds(round, n, codes, chain, attribute, inside) AS (
    SELECT $done, n, codes, NULL::INTEGER, NULL::INTEGER, true
    FROM peeled WHERE round > $done AND NOT ($covered)
    UNION ALL (
        WITH g AS NOT MATERIALIZED (FROM rounds WHERE inside),
        histogram AS (
            SELECT code, sum(n) AS n, 0 AS p
            FROM (SELECT unnest(codes) AS code, n FROM g WHERE round < $rounds)
            GROUP BY code
        ),
        $supports,
        candidates AS MATERIALIZED (
            SELECT pair, chain, rank, n, support
            FROM supports WHERE support < (SELECT sum(n) FROM g)
        ),
        best AS (SELECT chain, support FROM candidates ORDER BY support DESC, rank LIMIT 1),
        -- Once the goal is down to the cases of a pair in the best chain, the next pair in it
        -- loses n more. If n is 1, nothing can lose fewer, so only a rival that may hold as many
        -- cases and has a better rank could win. Ranks improve along the chain, so each rival
        -- need only meet the first pair whose successor it may equal.
        meetings AS (
            SELECT max(if(c.chain = best.chain, pair, NULL)) AS pair,
                   arg_min(c.chain = best.chain AND n = 1 AND c.support > 1, rank) AS goes_on
            FROM candidates AS c, best
            GROUP BY least(c.support + if(c.chain = best.chain, 0, 1), best.support)
        ),
        reached AS (
            FROM pairs WHERE pair = (SELECT min(pair) FROM meetings WHERE NOT goes_on)
        )
        -- With no pair left to take, `inside` is NULL: these cases are the last goal.
        SELECT round + 1, n, codes, reached.chain, reached.attribute,
               in_block(codes[reached.attribute], low, high, marks)
        FROM g LEFT JOIN reached ON true
    )
)
-- Within a round, cases leave in the order of their tips.
SELECT round, n, codes, inside IS NULL AS stays, (round::BIGINT << 32) + coalesce(pair, 0) AS exit
FROM rounds LEFT JOIN tips ON tips.code = codes[attribute] AND tips.chain = rounds.chain
WHERE inside IS NOT true
UNION ALL
FROM peeled WHERE round <= $done;

SELECT any_value(round) - 1, sum(n)::BIGINT FROM peeled WHERE stays;
