-- Each case with its terms, in ascending order: the base, a band of each column, and the crossings
-- and rules that it matches. A commonest band is left out, which keeps the lists short.
CREATE OR REPLACE TABLE terms AS
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    SELECT n, concept, [{bands}] AS bands, {words} FROM cases, lookup
)
SELECT n, (concept = 0)::INTEGER AS hit,
       ([0] || list_filter(bands || [{rules}], lambda term: term > 0))::INTEGER[] AS terms
FROM matched
