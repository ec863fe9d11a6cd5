-- As taught.sql, but each case has one share, which is in its own class.
CREATE OR REPLACE TABLE rewarded AS
SELECT codes, {coarse} AS coarse, concept, (row_hash >> 40)::INTEGER / 16777216 AS die,
       [ceil(n * {factors}[concept + 1] * 1048576) / 1048576] AS shares
FROM cases
