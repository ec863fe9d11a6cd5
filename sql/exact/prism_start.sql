-- Starts on a class with E = all cases. Every rule's first step reads all of E, so its counts are
-- kept, and reduced as cases leave.
ALTER TABLE cases ADD COLUMN IF NOT EXISTS removed_for INTEGER DEFAULT -1;

CREATE OR REPLACE TABLE histogram_of_e AS
SELECT code, sum(n) AS n, sum(if(class = $concept, n, 0)) AS p
FROM histogram_of_cases GROUP BY code;
