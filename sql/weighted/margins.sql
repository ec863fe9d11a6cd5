-- For each relaxation of a rule and each code: what the covered cases gain by getting the rule's
-- vote instead of not getting it, in log-likelihood. Where the rule fires, p already holds the vote.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    SELECT goals.*, {word} AS word, {rules_word} AS rules_word FROM goals, lookup {where}
),
drafts AS (
    SELECT draft * {stride} AS first_cell, 1::BIGINT << draft AS bit, attribute, weight,
           exp(weight) AS odds
    FROM $relaxations
),
judged AS (
    SELECT first_cell, attribute, codes, n, hit,
           hit * weight + if(fires, ln(1 + p * (1 / odds - 1)), -ln(1 + p * (odds - 1))) AS gain
    FROM (SELECT *, rules_word & bit <> 0 AS fires FROM matched JOIN drafts ON word & bit <> 0)
),
cells AS (
    SELECT first_cell, floor(65536 * n * gain) / 65536 AS gain, n, hit, {codes} AS code FROM judged
)
SELECT first_cell + code AS cell, sum(gain) AS gain {counts}
FROM cells
GROUP BY cell
