-- The coverage sets of a list: the shares under each set of rules that match together.
CREATE OR REPLACE TABLE coverage AS
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
)
SELECT {words}, concept, {shares}
FROM rewarded, lookup
GROUP BY ALL
