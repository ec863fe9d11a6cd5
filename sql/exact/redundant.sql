-- The first of the given rules whose every case is in the block of another of them as well.
WITH covered AS (FROM coverage WHERE rule IN (SELECT unnest([$rules]))),
times AS (SELECT id, count(*) AS times FROM covered GROUP BY id)
SELECT rule FROM covered JOIN times USING (id)
GROUP BY rule HAVING min(times) > 1
ORDER BY rule LIMIT 1;
