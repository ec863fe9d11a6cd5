-- The histogram of the terms. Every case has term 0, so that has the totals.
SELECT term, sum(n) AS n, sum(n * hit) AS hits, sum(g) AS g, sum(loss) AS loss
FROM (SELECT n, hit, g, loss, unnest(terms) AS term FROM scored)
GROUP BY term
