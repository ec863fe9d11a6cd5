-- For each draft and each code: the sums of positive and of negative g, over the cases of the
-- draft's goal that it covers and that have the code. Running sums of these score every block.
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    SELECT codes, pro, contra, n, hit, {word} AS word FROM goals, lookup {where}
),
drafts AS (
    SELECT (draft * {stride})::INTEGER AS first_cell, 1 << draft AS bit FROM range({drafts}) AS _(draft)
),
cells AS (
    SELECT first_cell, pro, contra, n, hit, unnest(codes) AS code
    FROM matched JOIN drafts ON word & bit <> 0
)
SELECT first_cell + code AS cell, sum(pro) AS pro, sum(contra) AS contra {counts}
FROM cells
GROUP BY cell
