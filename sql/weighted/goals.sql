-- Each class's goal: the cases with their probability p of that class, and so their residual
-- g = hit - p. A case that the rules already get right has little g and is probably left out. One
-- that is drawn stands for those that are not, so sums over the goal are unbiased.
CREATE OR REPLACE TABLE goals AS
WITH totalled AS (
    SELECT cases.*, pattern, log_total
    FROM cases POSITIONAL JOIN (SELECT pattern FROM fired) JOIN totals USING (pattern)
),
judged AS (
    -- `supports` lists only the patterns in which some rule of the class fires.
    SELECT concepts.concept, codes, n, luck, chance_of_error,
           (totalled.concept = concepts.concept)::INTEGER AS hit,
           exp(coalesce(support, base) - log_total) AS p
    FROM totalled CROSS JOIN concepts
    LEFT JOIN supports ON (supports.pattern, supports.concept) = (totalled.pattern, concepts.concept)
),
chanced AS (
    SELECT *, least(n * abs(hit - p) * chance_of_error + {least_chance} * greatest(n, 1), 1) AS chance
    FROM judged
),
drawn AS (
    SELECT concept, codes, hit, least(p, 1 - 1e-12) AS p, n / chance AS n
    FROM chanced
    WHERE hash(hash(luck, concept + {draw} * 4096)) < chance * 2e0 ** 64
)
-- Multiples of a power of two add up exactly, so the order of the cases cannot change a sum.
SELECT *,
       round(n * hit * (1 - p) * 65536) / 65536 AS pro,
       round(n * (1 - hit) * p * 65536) / 65536 AS contra,
       round(n * hit * 65536) / 65536 AS strength
FROM drawn
