-- A fragment: from `histogram(code, n, p)` over some cases, how many of them each block holds.
--
-- `support` sums n, and `positive` sums p. Only the pairs that are a tip of one of the cases
-- appear. Any other pair holds the same cases as the next narrower one that does, or none.
at_tip AS (
    SELECT pair, chain, rank, sum(n)::BIGINT AS n, sum(p)::BIGINT AS p
    FROM histogram JOIN tips USING (code)
    GROUP BY pair, chain, rank
),
supports AS (
    SELECT pair, chain, rank, n, sum(n) OVER narrower AS support, sum(p) OVER narrower AS positive
    FROM at_tip
    WINDOW narrower AS (PARTITION BY chain ORDER BY pair DESC ROWS UNBOUNDED PRECEDING)
)
