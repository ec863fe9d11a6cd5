-- For --trace: the pairs that LEM2 could take next, by |[t] ∩ g| and then by its tie-break.
-- This only displays. The choice itself comes from the search.
WITH histogram AS ($histogram),
$supports,
all_pairs AS (
    SELECT pair, pairs.chain, pairs.rank,
           max(support) OVER (PARTITION BY pairs.chain ORDER BY pair DESC) AS support
    FROM pairs LEFT JOIN supports USING (pair)
),
taken AS (FROM pairs WHERE pair IN (SELECT unnest([$taken]::INTEGER[])))
SELECT pair, support
FROM all_pairs
ANTI JOIN taken ON taken.chain = all_pairs.chain
    AND (taken.pair = all_pairs.pair OR $drop_supersets AND taken.pair > all_pairs.pair)
WHERE support > 0
ORDER BY support DESC, rank
LIMIT $shown;
