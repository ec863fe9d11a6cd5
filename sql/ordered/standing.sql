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
    SELECT codes, coarse, concept, shares, die, {first} AS first, {second} AS second FROM matched
)
SELECT placed.*, {now} AS now, {fallback} AS fallback, list_sum(shares) AS mass
FROM placed, answers
