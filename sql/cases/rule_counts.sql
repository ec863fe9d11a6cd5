-- Each rule's strength and domain size in each period, from the counts of firing patterns.
-- $labels and $classes map a label's text to its class; $rule_classes is each rule's class.
WITH label_classes AS (
    SELECT unnest($labels::VARCHAR[]) AS label, unnest($classes::INTEGER[]) AS class
),
-- One word has far fewer patterns than all of them together, so collapse before unpacking bits.
words AS (
    SELECT period, label, place, word, sum(n) AS n
    FROM (
        SELECT period, label, n, unnest(words) AS word, generate_subscripts(words, 1) - 1 AS place
        FROM (SELECT period, label, n, list_value(*COLUMNS('^word')) AS words FROM patterns)
    )
    WHERE word <> 0
    GROUP BY ALL
),
firings AS (
    SELECT period, label, place * $rules_a_word + bit AS rule, sum(n) AS n
    FROM words, range($rules_a_word) AS bits(bit)
    WHERE (word >> bit) & 1 = 1
    GROUP BY ALL
),
rules AS (
    SELECT unnest($rule_classes::INTEGER[]) AS class, unnest(range(len($rule_classes))) AS rule
)
SELECT
    period,
    rule,
    coalesce(sum(n) FILTER (label_classes.class = rules.class), 0) AS strength,
    sum(n) AS domain_size
FROM firings
JOIN rules USING (rule)
LEFT JOIN label_classes USING (label)
GROUP BY ALL
