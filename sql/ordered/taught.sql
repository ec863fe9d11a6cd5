-- Each case's share in each class: part by its label, and the rest by the teacher's probabilities.
-- Multiples of a power of two add up exactly, so the order of the cases cannot change a sum.
CREATE OR REPLACE TABLE rewarded AS
WITH divided AS (
    SELECT *, if(label IS NULL, 0, n * {by_label}) AS by_label,
           stands_for * if(label IS NULL, {made_up}, 1 - {made_up}) - by_label AS by_teacher
    FROM foretold
)
SELECT codes, {coarse} AS coarse, 0 AS concept, (seed >> 40)::INTEGER / 16777216 AS die,
       list_transform(chances, lambda chance, i:
           round((by_teacher * chance + if(i = label + 1, by_label, 0)) * {factors}[i] * 1048576)
           / 1048576) AS shares,
       list_sum(shares) AS mass
FROM divided
WHERE label IS NOT NULL OR {made_up} > 0
