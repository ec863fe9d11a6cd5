-- Each class's goal: the cases with their probability p of that class, and so their residual
-- g = hit - p. A case's chance of being drawn grows with |g|, so most of those that the rules get
-- right are left out. One that is drawn stands for those that are not, so sums are unbiased.
CREATE OR REPLACE TABLE goals AS
WITH diced AS (
    SELECT concept AS label, codes, n, pattern,
           (hash(xor(row_hash, {draw}::UBIGINT)) >> 32)::BIGINT / 4294967296 AS die,
           {least_chance} * greatest(n, 1) AS least_chance
    FROM cases POSITIONAL JOIN (SELECT pattern FROM fired)
),
hopeful AS (
    -- `reach` is the greatest chance that a case of this pattern has in any goal.
    SELECT * FROM diced LEFT JOIN $totals USING (pattern) WHERE die < n * reach + least_chance
),
judged AS (
    -- `supports` lists only the patterns in which some rule of the class fires.
    SELECT concept, codes, n, die,
           (label = concept)::INTEGER AS hit,
           least(exp(coalesce(support, base) - log_total), 1 - 1e-12) AS p,
           least(n * abs(hit - p) * chance_of_error + least_chance, 1) AS chance
    FROM hopeful CROSS JOIN $concepts LEFT JOIN $supports USING (pattern, concept)
),
drawn AS (
    SELECT concept, codes, hit, p, ceil(n / chance * 1024) / 1024 AS n FROM judged WHERE die < chance
)
-- Multiples of a power of two add up exactly, so the order of the cases cannot change a sum.
SELECT *,
       ceil(n * hit * (1 - p) * 65536) / 65536 AS pro,
       ceil(n * (1 - hit) * p * 65536) / 65536 AS contra
FROM drawn
