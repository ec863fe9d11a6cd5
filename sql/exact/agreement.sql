-- Prepares the search for characteristic sets; see sqlrules/learners/exact/approximations.py.

-- The attributes without missing values need only equality, so they split the cases at once.
-- A node of the tree is named by its first case.
CREATE OR REPLACE TABLE nodes AS
SELECT id, min(id) OVER (PARTITION BY $complete) AS node FROM cases;

CREATE OR REPLACE TABLE frontier_0 AS SELECT node AS x, node AS y FROM nodes WHERE id = node;

CREATE OR REPLACE TABLE branches (level INTEGER, parent INTEGER, code INTEGER, child INTEGER);

-- Whether a case with y_code passes the test that x_code sets: it may hold x's value or, if x is
-- `-`, a value in V. Lost values, `*`, and `-` with an empty V set no test and have no x_code here.
CREATE OR REPLACE TABLE agrees AS
SELECT DISTINCT x.code AS x_code, y.code AS y_code, x.code = value AS is_value
FROM may_hold AS x JOIN may_hold AS y USING (value)
WHERE x.code NOT IN (SELECT lost + 1 FROM attributes);

CREATE OR REPLACE TABLE approximations (alpha INTEGER, class INTEGER, node INTEGER);
