-- The cases, and made-up ones, with the teacher's odds for each class.
-- A made-up case is a real one with some of its values taken from another. Every choice is a hash
-- of a place in sorted order, so the order of the table's rows cannot change it.
CREATE OR REPLACE TABLE foretold AS
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
numbered AS (
    SELECT *, row_number() OVER (ORDER BY row_hash, concept, codes) - 1 AS id
    FROM cases
    WHERE {copies} > 0
),
copies AS (
    SELECT n, codes AS own, hash(hash(id, copy)) AS seed FROM numbered, range({copies}) AS _(copy)
),
made_up AS (
    SELECT NULL::INTEGER AS label, copies.n / {copies} AS n, seed,
           list_transform(own, lambda code, i:
               if(hash(xor(seed, hash(i))) % 100 < {swapped}, other.codes[i], code)) AS codes
    FROM copies JOIN numbered AS other ON other.id = seed % {count}
),
everyone AS (
    SELECT concept AS label, n, row_hash AS seed, codes FROM cases UNION ALL FROM made_up
),
voted AS (
    SELECT label, n, seed, codes, {odds} AS odds, list_sum(odds) AS total, {first_odds} AS first_odds
    FROM (SELECT everyone.*, {words} FROM everyone, lookup)
)
-- A second sample holds few of the rows that the first rules were sure of, so each stands for many.
SELECT label, n, seed, codes, ceil(n / {chance} * 1024) / 1024 AS stands_for,
       list_transform(odds, lambda own: own / total) AS chances
FROM voted
