-- One PRISM rule on bitmaps: a row for each condition. S has t cases, p of them of the class.
-- The lists have an entry for each pair, and a pair that is no candidate has no score.
WITH RECURSIVE steps(place, used, s, p, t) AS (
    SELECT 0, []::INTEGER[], getvariable('e'), $p::BIGINT, $t::BIGINT
    UNION ALL (
        WITH impure AS (SELECT *, s & getvariable('concept') AS own FROM steps WHERE p < t),
        counted AS (
            SELECT *, [bit_count(block & s) FOR block IN getvariable('blocks')] AS ts,
                   [bit_count(block & own) FOR block IN getvariable('blocks')] AS ps
            FROM impure
        ),
        scored AS (
            SELECT *, [
                CASE WHEN ps[i] > 0 AND if(uses > 0, NOT list_contains(used, uses), ts[i] < t)
                     THEN if($gain, ps[i] * (log2(ps[i] / ts[i]) - log2(p / t)), ps[i] / ts[i])
                END FOR uses, i IN getvariable('uses')] AS scores
            FROM counted
        ),
        topped AS (SELECT *, list_max(scores) - if($gain, 1e-9, 0) AS top FROM scored),
        tied AS (
            SELECT *, [if(score >= top, ps[i], NULL) FOR score, i IN scores] AS best_ps FROM topped
        ),
        -- Ties go to the larger p, and then to pair order.
        chosen AS (SELECT *, list_position(best_ps, list_max(best_ps)) AS best FROM tied)
        SELECT best, list_append(used, getvariable('uses')[best]),
               s & getvariable('blocks')[best], ps[best], ts[best]
        FROM chosen WHERE top IS NOT NULL
    )
)
SELECT place, p, t FROM steps WHERE place > 0 ORDER BY len(used);
