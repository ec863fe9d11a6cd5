-- The table that the search reads, from the engine's coded and collapsed rows.
-- $1 gives the class of each label's code. The braces list each attribute's code, shifted so that
-- no two attributes share one.
CREATE OR REPLACE TABLE cases AS
WITH listed AS (
    SELECT ($1::INTEGER[])[label] AS concept,
           -- A power of two, so that sums of n are exact in any order.
           mass / {unit} AS n,
           [{codes}]::INTEGER[] AS codes
    FROM coded
)
SELECT concept, n, codes, hash(concept, codes) AS row_hash
FROM listed
