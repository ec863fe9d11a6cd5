-- The last frontier holds whole characteristic sets: K(x) is all cases under its nodes y.
--
-- x qualifies for a class where P(x) = inside / size reaches alpha, compared in whole numbers.
INSERT INTO approximations
WITH overlap AS (
    SELECT x, class, sum(n) AS inside
    FROM frontier_$level JOIN leaves ON node = y
    GROUP BY x, class
),
sizes AS (SELECT x, sum(inside) AS size FROM overlap GROUP BY x),
qualifying AS (
    SELECT alpha, class, x
    FROM overlap JOIN sizes USING (x), alphas
    WHERE inside * denominator - numerator * size >= margin
),
spreading AS (
    FROM qualifying WHERE '$approximation' = 'subset'
    UNION ALL
    FROM qualifying SEMI JOIN leaves ON node = x AND leaves.class = qualifying.class
    WHERE '$approximation' = 'concept'
)
FROM qualifying WHERE '$approximation' = 'singleton'
UNION ALL
SELECT DISTINCT alpha, class, y FROM spreading JOIN frontier_$level USING (x);
