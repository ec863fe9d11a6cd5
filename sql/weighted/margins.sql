-- For each relaxation of a rule and each code: the log-likelihood that the covered cases gain by
-- getting the rule's vote instead of not getting it.
WITH lookup AS (
    SELECT list(mask) AS masks FROM masks
),
matched AS (
    SELECT codes, n, hit, p, {word} AS word, {rules_word} AS rules_word FROM goals, lookup {where}
),
drafts AS (
    SELECT draft * {stride} AS first_cell, 1::BIGINT << draft AS bit, attribute, weight,
           exp(weight) - 1 AS rise, exp(-weight) - 1 AS fall
    FROM relaxations
),
judged AS (
    -- p already holds the vote where the whole rule matches.
    SELECT first_cell, attribute, codes, n, hit,
           hit * weight + if(rules_word & bit <> 0, ln(1 + p * fall), -ln(1 + p * rise)) AS gain
    FROM matched JOIN drafts ON word & bit <> 0
),
cells AS (
    SELECT first_cell, floor(65536 * n * gain) / 65536 AS gain, n, hit, {codes} AS code FROM judged
)
SELECT first_cell + code AS cell, sum(gain) AS gain {counts}
FROM cells
GROUP BY cell
