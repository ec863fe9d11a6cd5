-- PRISM's candidates for the next condition, best first. S has $t0 cases, $p0 of them of the class.
WITH histogram AS ($histogram),
$supports,
-- Of half-intervals that hold the same cases of S, pair order takes the lowest cutpoint. Among
-- lower halves that is the tip, and among upper halves it is the widest of them.
candidates AS (
    SELECT if(operator = '>=', coalesce(previous + 1, widest), pair) AS pair,
           if(operator = '>=', place - 2 * (pair - coalesce(previous + 1, widest)), place) AS place,
           positive AS p, support AS t
    FROM (SELECT *, lag(pair) OVER (PARTITION BY chain ORDER BY pair) AS previous FROM supports)
    JOIN pairs USING (pair)
    WHERE positive > 0
      AND if(operator = '=', NOT list_contains([$used]::INTEGER[], attribute), support < $t0)
),
scored AS (
    SELECT *, if($gain, p * (log2(p / t) - log2($p0 / $t0)), p / t) AS score FROM candidates
),
top AS (SELECT max(score) AS top FROM scored)
SELECT pair, p, t, score, score >= top - if($gain, 1e-9, 0) AS is_best
FROM scored, top
ORDER BY is_best DESC, if(is_best, 0, score) DESC, p DESC, place
LIMIT $shown;
