-- For `inspect`: every pair in pair order, with its block's number of cases in each class.
WITH at_tip AS (
    SELECT pair, class, sum(n) AS n FROM histogram_of_cases JOIN tips USING (code) GROUP BY ALL
),
by_class AS (
    SELECT pair, place, class,
           sum(coalesce(n, 0)) OVER (PARTITION BY chain, class ORDER BY pair DESC)::BIGINT AS n
    FROM pairs CROSS JOIN (SELECT DISTINCT class FROM cases) LEFT JOIN at_tip USING (pair, class)
)
SELECT pair, list(n ORDER BY class) FROM by_class GROUP BY pair, place ORDER BY place;
