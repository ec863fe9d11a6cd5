-- How many cases each draft covers.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
patterns AS (
    SELECT {word} AS word, count(*) AS n FROM cases, lookup GROUP BY word
)
SELECT draft, sum(n)::BIGINT AS n
FROM patterns JOIN range({drafts}) AS _(draft) ON word & (1 << draft) <> 0
GROUP BY draft
