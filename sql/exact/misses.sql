-- For each code and each chain of its attribute, the widest pair that does not hold the code.
-- All narrower ones miss it too. Symbolic pairs would make this values x values, so order.sql
-- adds just the few of them that it needs.
CREATE TABLE numeric_misses AS
WITH chains AS (SELECT DISTINCT chain, attribute, widest, narrowest FROM pairs WHERE operator <> '=')
SELECT code, coalesce(pair + 1, widest) AS pair
FROM codes JOIN chains USING (attribute) LEFT JOIN tips USING (code, chain)
WHERE pair IS DISTINCT FROM narrowest;
