-- Grows the tree of cases by one level, splitting each node by the codes of one attribute.
INSERT INTO branches
SELECT $level, node, $column, min(id) FROM nodes JOIN cases USING (id) GROUP BY node, $column;

CREATE OR REPLACE TABLE nodes AS
SELECT id, child AS node
FROM nodes JOIN cases USING (id)
JOIN (FROM branches WHERE level = $level) ON parent = node AND code = $column;
