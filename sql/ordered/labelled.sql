-- As taught.sql, but each case has all its mass in its own class.
CREATE OR REPLACE TABLE rewarded AS
SELECT codes, {coarse} AS coarse, concept, (row_hash >> 40)::INTEGER / 16777216 AS die,
       NULL AS shares, ceil(n * {factors}[concept + 1] * 1048576) / 1048576 AS mass
FROM cases
