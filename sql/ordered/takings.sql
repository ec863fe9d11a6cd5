-- For each offer and each line: the shares of the line's cases that the offer matches. Sums from the
-- bottom up give its worth at every position. A rule that it replaces is taken to be gone.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
patterns AS (
    SELECT {word} AS word, first, second, concept, {shares}
    FROM standing, lookup
    WHERE word <> 0
    GROUP BY ALL
)
SELECT offer, CASE WHEN first = replaced THEN second ELSE first END AS line, concept,
       sum(COLUMNS('^share'))
FROM patterns JOIN $offers ON word & (1::BIGINT << offer) <> 0
GROUP BY ALL
