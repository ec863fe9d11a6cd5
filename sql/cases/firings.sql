-- A fragment: the coverage sets of rule_counts.sql, from the counts of firing patterns.
-- One word has far fewer patterns than all of them together, so collapse before unpacking bits.
WITH words AS (
    SELECT period, concept, place, word, sum(n) AS n
    FROM (
        SELECT period, concept, n, unnest(words) AS word, generate_subscripts(words, 1) - 1 AS place
        FROM (SELECT period, concept, {measure} AS n, [{words}] AS words FROM patterns WHERE {left})
    )
    WHERE word <> 0
    GROUP BY ALL
)
SELECT period, concept, place * {rules_a_word} + bit, n
FROM words, range({rules_a_word}) AS bits(bit)
WHERE (word >> bit) & 1 = 1
