-- For each draft and code: the shares of the cases that it matches, and that no rule but its owner
-- flags. A draft is a rule without one attribute, whose code is read, or the rule itself, with all.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    -- OFFSET keeps the filter below from working the word out a second time.
    SELECT standing.*, {word} AS word FROM standing, lookup WHERE second = {last} OFFSET 0
),
cells AS (
    SELECT first_cell, concept, shares, mass,
           unnest(if(attribute < 0, codes, [codes[attribute + 1]])) AS code
    FROM (FROM matched WHERE word <> 0) JOIN $drafts ON word & bit <> 0
    WHERE first IN (owner, {last})
)
SELECT first_cell + code AS cell, concept, {shares}
FROM cells
GROUP BY ALL
