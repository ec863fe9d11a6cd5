-- For each draft and each code: the sums of positive and of negative g over the cases that reach the
-- draft's place in the list and match it. g is what its answer earns on a case, less what the case
-- would get otherwise. A case with |g| under the grain is drawn by chance, and counts as one grain.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    SELECT standing.*, {word} AS word
    FROM standing, lookup
    WHERE first >= {top} AND die * {least_grain} < mass
),
judged AS (
    SELECT first_cell, {codes} AS codes, die, grain, {hits} AS hits,
           {reward} - CASE WHEN first = replaced THEN fallback ELSE now END AS g
    FROM (FROM matched WHERE word <> 0) JOIN $aims ON word & bit <> 0
),
cells AS (
    SELECT first_cell, hits, {code} AS code,
           CASE WHEN g > 0 THEN greatest(g, grain) ELSE 0 END AS pro,
           CASE WHEN g < 0 THEN greatest(-g, grain) ELSE 0 END AS contra
    FROM judged
    WHERE die * grain < abs(g) + hits
)
SELECT first_cell + code AS cell, {sums}
FROM cells
GROUP BY cell
