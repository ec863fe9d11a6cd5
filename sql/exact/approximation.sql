-- The cases of B, the approximation that LEM2 is to cover for one class.
CREATE OR REPLACE TABLE approximation AS
SELECT id FROM nodes WHERE node IN (SELECT node FROM approximations WHERE class = $concept);
