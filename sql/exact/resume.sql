-- How many rounds of peel.sql the next rule is sure to repeat, once the covered cases are gone.
--
-- While all the covered cases are still in g, a pair that holds them loses the same cases with or
-- without them, so such pairs keep their order. Only a pair that misses a covered case can gain.
-- It still cannot win a step that loses at most two rows, if it misses three that are yet to leave.
WITH rest AS MATERIALIZED (FROM peeled WHERE NOT ($covered)),
covered AS MATERIALIZED (FROM peeled WHERE $covered),
covered_codes AS MATERIALIZED (SELECT DISTINCT unnest(codes) AS code FROM covered),
last_three AS MATERIALIZED (FROM rest ORDER BY round DESC LIMIT 3),
rivals AS (
    -- In a chain, the widest pair that misses a covered case misses the fewest others.
    SELECT min(pair) AS pair
    FROM covered_codes JOIN numeric_misses USING (code) JOIN pairs USING (pair)
    GROUP BY chain
    UNION
    -- A symbolic pair that holds none of the last three cases misses three already.
    SELECT pair
    FROM (SELECT unnest(codes) AS code FROM last_three)
    JOIN tips USING (code)
    JOIN pairs USING (pair)
    JOIN (FROM covered_codes JOIN codes USING (code)) AS other USING (attribute)
    WHERE operator = '=' AND NOT in_block(other.code, low, high, marks)
),
first_in_doubt(round) AS (
    SELECT min(round) FROM covered
    UNION ALL
    SELECT min(round) FROM last_three
    UNION ALL
    SELECT any_value(round) FROM rest GROUP BY exit HAVING sum(n) > 2
    UNION ALL
    SELECT coalesce((max(round, 3) FILTER (NOT in_block(codes[attribute], low, high, marks)))[3], 1)
    FROM rest, (FROM pairs SEMI JOIN rivals USING (pair))
    GROUP BY pair
)
SELECT if((SELECT count(*) FROM last_three) < 3, 0, min(round) - 1) FROM first_in_doubt;
