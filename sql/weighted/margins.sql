-- For each relaxation of a rule and each code: the log-likelihood that the covered cases gain and
-- lose by getting the rule's vote instead of not getting it.
WITH lookup AS (
    SELECT list(mask) AS masks FROM masks
),
matched AS (
    SELECT codes, n, hit, p, strength, {word} AS word, {rules_word} AS rules_word
    FROM goals, lookup
    WHERE concept BETWEEN {first} AND {last}
),
drafts AS (
    SELECT draft * {stride} AS first_cell, 1::BIGINT << draft AS bit, attribute, weight,
           exp(weight) - 1 AS rise, exp(-weight) - 1 AS fall
    FROM relaxations
),
judged AS (
    -- p already holds the vote where the whole rule matches.
    SELECT first_cell, attribute, codes, strength,
           floor(65536 * n * (hit * weight + CASE WHEN rules_word & bit <> 0 THEN ln(1 + p * fall)
                                                  ELSE -ln(1 + p * rise) END)) / 65536 AS gain
    FROM matched JOIN drafts ON word & bit <> 0
),
cells AS (
    SELECT first_cell, gain, strength, {codes} AS code FROM judged
)
SELECT first_cell + code AS cell, sum(gain) AS pro, 0::DOUBLE AS contra, {strength} AS strength
FROM cells
GROUP BY cell
