-- Numbers the rows of some cases from 0. Equal rows are one case, but get a bit each.
CREATE OR REPLACE TABLE $bits AS
SELECT id, unnest(range(upto - n, upto)) AS bit
FROM (SELECT id, n, sum(n) OVER (ORDER BY id)::BIGINT AS upto FROM $cases);
