-- The shares that each line decides, by the line that would decide them without it. The braces keep
-- only the bits of the rules that are still in the list.
SELECT {first} AS first, {second} AS second, concept, sum(COLUMNS('^share'))
FROM (SELECT {words}, concept, COLUMNS('^share') FROM coverage)
GROUP BY ALL
