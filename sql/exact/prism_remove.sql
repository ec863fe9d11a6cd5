-- Removes S from E. A case is in E until it is marked with the class at hand.
CREATE OR REPLACE TABLE histogram_of_e AS
SELECT code, e.n - coalesce(s.n, 0) AS n, e.p - coalesce(s.p, 0) AS p
FROM histogram_of_e AS e LEFT JOIN ($histogram) AS s USING (code)
WHERE e.n > coalesce(s.n, 0);

UPDATE cases SET removed_for = $concept WHERE $selected;
