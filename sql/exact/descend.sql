-- A frontier holds the nodes (x, y) such that, by the attributes so far, the cases under y are in
-- the characteristic sets of those under x. This takes a part of it down one level.
CREATE OR REPLACE TABLE frontier_$level AS
WITH level AS (FROM branches WHERE level = $level),
tests AS (SELECT DISTINCT x_code AS code, is_value FROM agrees),
steps AS MATERIALIZED (
    SELECT child AS x, y, code, is_value
    FROM frontier_$above JOIN (FROM level LEFT JOIN tests USING (code)) ON parent = x
    WHERE $part
),
-- A value looks up the few branches that agree with it.
wanted AS (SELECT x, y, y_code FROM steps JOIN agrees ON x_code = code WHERE steps.is_value)
SELECT x, child AS y FROM wanted JOIN level ON parent = y AND code = y_code
UNION ALL
-- A `-` tries each branch, and a code that sets no test takes them all.
SELECT x, child FROM steps JOIN level ON parent = y
SEMI JOIN agrees ON x_code = steps.code AND y_code = level.code
WHERE NOT steps.is_value
UNION ALL
SELECT x, child FROM steps JOIN level ON parent = y WHERE is_value IS NULL;

SELECT count(*) FROM frontier_$level;
