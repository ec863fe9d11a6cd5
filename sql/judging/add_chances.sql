-- Each class's probability beside whether it was the right class, from one model's `scored` rows.
-- $labels and $classes map a label's text to its class; $columns is the class of each probability.
INSERT INTO chances
WITH label_classes AS (
    SELECT unnest($labels::VARCHAR[]) AS label, unnest($classes::INTEGER[]) AS actual
),
by_class AS (
    SELECT
        actual,
        n,
        unnest($columns::INTEGER[]) AS class,
        unnest(list_value(*COLUMNS('^chance'))) AS probability
    FROM scored JOIN label_classes USING (label)
)
SELECT class, class = actual AS is_actual, probability, sum(n)
FROM by_class
GROUP BY ALL
