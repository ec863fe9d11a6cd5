-- For each offer and each line: the shares of the line's cases that the offer matches. Sums from the
-- bottom up give its worth at every position. A rule that it replaces is taken to be gone.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    -- OFFSET keeps the filter below from working the word out a second time.
    SELECT standing.*, {word} AS word FROM standing, lookup OFFSET 0
),
patterns AS (
    SELECT word, first, second, concept, {shares} FROM matched WHERE word <> 0 GROUP BY ALL
)
SELECT offer, CASE WHEN first = replaced THEN second ELSE first END AS line, concept,
       sum(COLUMNS('^share'))
FROM patterns JOIN $offers ON word & (1::BIGINT << offer) <> 0
GROUP BY ALL
