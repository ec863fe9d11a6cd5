-- What the search on bitmaps needs for every class. Both lists are in rank order.
SET VARIABLE blocks = ($blocks);

-- For --drop-supersets: the ranks of the pairs that each pair contains, itself included.
SET VARIABLE subsets = (
    SELECT list(subsets ORDER BY rank)
    FROM (SELECT rank, list(rank) OVER (PARTITION BY chain ORDER BY pair DESC) AS subsets FROM pairs)
);
