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
paired AS (
    SELECT *, {reward} AS reward, CASE WHEN first = replaced THEN fallback ELSE now END AS otherwise
    -- OFFSET keeps the filter from working the word out a second time.
    FROM (FROM (FROM matched OFFSET 0) WHERE word <> 0) JOIN $aims ON word & bit <> 0
),
judged AS (
    SELECT first_cell, {codes} AS codes, die, pro_grain, contra_grain, {hits} AS hits,
           reward - otherwise {reserved} AS g
    FROM paired
),
cells AS (
    SELECT first_cell, hits, {code} AS code,
           CASE WHEN g > 0 THEN greatest(g, pro_grain) ELSE 0 END AS pro,
           CASE WHEN g < 0 THEN greatest(-g, contra_grain) ELSE 0 END AS contra
    FROM judged
    WHERE die * pro_grain < g + hits OR die * contra_grain < -g
)
SELECT first_cell + code AS cell, {sums}
FROM cells
GROUP BY cell
