-- How many cases of each class lie in the block of none of that class's rules.
WITH covered AS (
    SELECT id, concept AS class FROM coverage WHERE rule IN (SELECT unnest([$rules]::INTEGER[]))
)
SELECT class, sum(n)::BIGINT FROM cases ANTI JOIN covered USING (id, class) GROUP BY class;
