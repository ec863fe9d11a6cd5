-- A fragment: from `histogram(code, n, p)` over some cases, how many of them each block holds.
--
-- `support` sums n, and `positive` sums p. Only the pairs that are a tip of one of the cases
-- appear. Any other pair holds the same cases as the next narrower one that does, or none.
at_tip AS (
    SELECT pair, sum(n)::BIGINT AS n, sum(p)::BIGINT AS p
    FROM histogram JOIN tips USING (code)
    GROUP BY pair
),
supports AS (
    SELECT *, sum(n) OVER narrower::BIGINT AS support, sum(p) OVER narrower::BIGINT AS positive,
           lag(pair, 1, 0) OVER narrower AS previous
    FROM at_tip JOIN pairs USING (pair)
    -- A frame to the end of the chain costs a fifth of what PARTITION BY chain does.
    WINDOW narrower AS (ORDER BY pair RANGE BETWEEN CURRENT ROW AND narrowest - pair FOLLOWING)
)
