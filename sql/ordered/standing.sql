-- Each case with the first line that it matches and the second, and what their answers earn on it.
CREATE OR REPLACE TABLE standing AS
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
answers AS (
    SELECT list(COLUMNS(*)) FROM $answers
),
matched AS (
    SELECT rewarded.*, {words} FROM rewarded, lookup
),
placed AS (
    SELECT codes, coarse, concept, shares, mass, die, {first} AS first, {second} AS second FROM matched
)
-- A case can be drawn at a grain of 2 to the power of its `level`, and at no coarser one.
SELECT placed.*, {now} AS now, {fallback} AS fallback,
       least(floor(log2(greatest(mass / (die + 1e-12), 1))), 40)::INTEGER AS level
FROM placed, answers
