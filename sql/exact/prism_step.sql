-- PRISM's candidates for the next condition, best first. S has $t0 cases, $p0 of them of the class.
WITH histogram AS ($histogram),
$supports,
-- Of half-intervals that hold the same cases of S, pair order takes the lowest cutpoint. Among
-- lower halves that is the tip, and among upper halves it is the widest of them.
candidates AS (
    SELECT *, if(operator = '>=', greatest(previous + 1, widest), pair) AS first,
           if($gain, positive * (log2(positive / support) - log2($p0 / $t0)), positive / support)
               AS score
    FROM supports
    WHERE positive > 0
      AND if(operator = '=', NOT list_contains([$used]::INTEGER[], attribute), support < $t0)
)
SELECT first, positive, support, score, score >= max(score) OVER () - if($gain, 1e-9, 0) AS is_best
FROM candidates
-- Each cutpoint takes two places in pair order.
ORDER BY is_best DESC, if(is_best, 0, score) DESC, positive DESC, place - 2 * (pair - first)
LIMIT $shown;
